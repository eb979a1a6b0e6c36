package clickhouse

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// The environment variables that hold the credentials.
const (
	userVariable     = "CLICKHOUSE_USER"
	passwordVariable = "CLICKHOUSE_PASSWORD"
)

const addressForm = "clickhouse://[user@]host[:port]/database[?table=…&cluster=…&secure=true&ca=FILE&sample=…]"

// defaultSample is about how many traces analyze reads whole, where the servers count the others.
const defaultSample = 2000

var (
	anyAddress = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+]+://`)
	plainName  = lazy.Regexp(`^[\w.-]+$`)
)

// IsAddress reports whether path names a server of any kind, and not a file.
func IsAddress(path string) bool { return anyAddress().MatchString(path) }

// An address is where spans are stored.
type address struct {
	// text is the address as given, which holds no password.
	text                     string
	host, user, password     string
	database, table, cluster string
	// sample is math.MaxInt64 if all traces are to be read.
	sample int64
	// tls is nil for a plain connection.
	tls *tls.Config
}

// parseAddress never quotes text in an error, since a password may have been typed into it.
func parseAddress(text string) (*address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "clickhouse" || u.Hostname() == "" || u.Fragment != "" {
		return nil, errors.New("an address must have the form " + addressForm)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if _, typed := u.User.Password(); typed || query.Has("password") {
		return nil, errors.New("a password in the address would end up in reports and shell history; put it in " + passwordVariable)
	}
	known := func(key string) bool {
		return slices.Contains([]string{"table", "cluster", "secure", "ca", "sample"}, key) && len(query[key]) == 1
	}
	if err != nil || len(slices.DeleteFunc(slices.Collect(maps.Keys(query)), known)) > 0 {
		return nil, errors.New("an address takes the options table, cluster, secure, ca and sample, each once")
	}
	a := &address{
		text: text, user: cmp.Or(u.User.Username(), os.Getenv(userVariable), "default"), password: os.Getenv(passwordVariable),
		database: strings.Trim(u.Path, "/"), table: cmp.Or(query.Get("table"), "otel_traces"), cluster: query.Get("cluster"),
	}
	if !plainName().MatchString(a.database) || !plainName().MatchString(a.table+a.cluster) {
		return nil, errors.New("name a database, and use only letters, digits, _ . and - in names: " + addressForm)
	}
	if a.sample, err = parseSample(query.Get("sample")); err != nil {
		return nil, err
	}
	if a.tls, err = tlsConfig(query); err != nil {
		return nil, err
	}
	port := "9000"
	if a.tls != nil {
		port = "9440"
	}
	a.host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return a, nil
}

func parseSample(text string) (int64, error) {
	if strings.EqualFold(text, "all") {
		return math.MaxInt64, nil
	}
	traces, err := strconv.ParseUint(cmp.Or(text, strconv.Itoa(defaultSample)), 10, 63)
	if err != nil {
		return 0, errors.New("sample must be a number of traces, or all")
	}
	return int64(traces), nil
}

func tlsConfig(query url.Values) (*tls.Config, error) {
	secure, err := strconv.ParseBool(cmp.Or(query.Get("secure"), strconv.FormatBool(query.Has("ca"))))
	if err != nil || !secure && query.Has("ca") {
		return nil, errors.New("secure must be true or false, and true where ca is given")
	}
	if !secure {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if query.Has("ca") {
		certificates, err := os.ReadFile(query.Get("ca"))
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", query.Get("ca"))
		}
	}
	return config, nil
}

// explain puts the address before a server's or the driver's error, and keeps the password out of it.
func (a *address) explain(err error) error {
	text := err.Error()
	if a.password != "" {
		text = strings.ReplaceAll(text, a.password, "***")
	}
	return fmt.Errorf("%s: %s", a.text, text)
}
