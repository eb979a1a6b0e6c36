package record

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // It lets the server read compressed messages.
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A receiver serves OTLP over HTTP and gRPC on one port, since many programs choose their exporter in code.
type receiver struct {
	out    *file
	server *http.Server
	grpc   *grpc.Server
	// arrived is signalled at each request.
	arrived chan struct{}

	mutex    sync.Mutex
	received received
}

// received is what a receiver has been sent.
type received struct {
	counts
	// refused counts the requests that were not taken, and firstRefusal says why for the first.
	refused      int
	firstRefusal string
	// unfinished counts the requests that are not answered yet.
	unfinished int
}

func serve(listener net.Listener, out *file) *receiver {
	r := &receiver{out: out, grpc: grpc.NewServer(grpc.MaxRecvMsgSize(limitRequestBytes)), arrived: make(chan struct{}, 1)}
	ptraceotlp.RegisterGRPCServer(r.grpc, &traceService{receiver: r})
	plogotlp.RegisterGRPCServer(r.grpc, &logService{receiver: r})
	pmetricotlp.RegisterGRPCServer(r.grpc, &metricService{receiver: r})
	r.server = &http.Server{Handler: r, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	r.server.Protocols.SetHTTP1(true)
	r.server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = r.server.Serve(listener) }() // It ends when the server is closed.
	return r
}

func (r *receiver) update(change func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change()
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.update(func() { r.received.unfinished++ })
	defer r.update(func() { r.received.unfinished-- })
	select {
	case r.arrived <- struct{}{}:
	default:
	}
	answer := r.answerHTTP
	if req.ProtoMajor == 2 && strings.HasPrefix(mediaTypeOf(req), "application/grpc") {
		answer = r.answerGRPC
	}
	if reason := answer(w, req); reason != "" {
		r.update(func() {
			r.received.refused++
			r.received.firstRefusal = cmp.Or(r.received.firstRefusal, reason)
		})
	}
}

// answerGRPC answers a request and, if it was refused, returns the reason.
func (r *receiver) answerGRPC(w http.ResponseWriter, req *http.Request) (reason string) {
	r.grpc.ServeHTTP(w, req)
	code, err := strconv.ParseUint(w.Header().Get("Grpc-Status"), 10, 32)
	switch {
	case err != nil:
		return "a gRPC call was broken off"
	case codes.Code(code) == codes.OK || codes.Code(code) == codeNotWritten:
		return ""
	case codes.Code(code) == codes.ResourceExhausted:
		return tooLarge
	}
	return "a gRPC call ended with the status " + codes.Code(code).String()
}

// answerHTTP answers a request and, if it was refused, returns the reason.
func (r *receiver) answerHTTP(w http.ResponseWriter, req *http.Request) (reason string) {
	request, refused := readRequest(req)
	if refused != nil {
		respond(w, req, refused.status, status.New(codes.InvalidArgument, refused.reason))
		return refused.reason
	}
	if err := r.keep(request); err != nil {
		respond(w, req, http.StatusInsufficientStorage, status.Convert(err))
	} else {
		respond(w, req, http.StatusOK, status.New(codes.OK, ""))
	}
	return ""
}

// respond writes a status in the request's encoding. That of success is empty, and so equal to an export response.
func respond(w http.ResponseWriter, req *http.Request, code int, s *status.Status) {
	mediaType, marshal := jsonType, protojson.Marshal
	if mediaTypeOf(req) == protobufType {
		mediaType, marshal = protobufType, proto.Marshal
	}
	body, _ := marshal(s.Proto()) // The code alone will do.
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Allow", http.MethodPost)
	w.WriteHeader(code)
	_, _ = w.Write(body) // The sender may have gone.
}

// codeNotWritten is the status of an export that the file did not take. Exporters do not retry it, so a full disk does not hold up the command.
const codeNotWritten = codes.FailedPrecondition

// keep writes spans and log records, and only counts metrics.
func (r *receiver) keep(request request) error {
	c := countsOf(request)
	if c.spans+c.logs > 0 {
		line, err := request.MarshalJSON()
		if err == nil {
			err = r.out.writeLine(line)
		}
		if err != nil {
			return status.Error(codeNotWritten, "spanmend record cannot write its file")
		}
	}
	r.update(func() {
		r.received.counts = counts{r.received.spans + c.spans, r.received.logs + c.logs, r.received.metrics + c.metrics}
	})
	return nil
}

// awaitQuiet returns once requests have stopped coming, or at a signal.
func (r *receiver) awaitQuiet(signals <-chan os.Signal) {
	for deadline := time.After(lastExportTime); ; {
		select {
		case <-r.arrived:
			continue
		case <-time.After(quietTime):
		case <-deadline:
		case <-signals:
		}
		return
	}
}

// stop lets the requests that have begun finish, for a short time, and returns what was received.
func (r *receiver) stop() (all received) {
	// Server.Shutdown would also wait for idle HTTP/2 connections.
	for deadline := time.Now().Add(lastExportTime); ; time.Sleep(10 * time.Millisecond) {
		r.update(func() { all = r.received })
		if all.unfinished == 0 || time.Now().After(deadline) {
			_ = r.server.Close() // What was answered is in the file.
			return all
		}
	}
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	*receiver
}

func (s *traceService) Export(_ context.Context, r ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	return ptraceotlp.NewExportResponse(), s.keep(r)
}

type logService struct {
	plogotlp.UnimplementedGRPCServer
	*receiver
}

func (s *logService) Export(_ context.Context, r plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	return plogotlp.NewExportResponse(), s.keep(r)
}

type metricService struct {
	pmetricotlp.UnimplementedGRPCServer
	*receiver
}

func (s *metricService) Export(_ context.Context, r pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	return pmetricotlp.NewExportResponse(), s.keep(r)
}
