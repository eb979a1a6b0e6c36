package reasoning

import (
	"cmp"
	"encoding/hex"
	"slices"
	"unsafe"

	"github.com/spanmend/spanmend/layers"
)

// A Message is one message of the model's that asks for tools.
type Message struct {
	// Key ties a reply to its copy in a later request: a hash of its tool calls'
	// ids, say. Zero means that there is no such message.
	Key    uint64
	Blocks []Block
}

// A Call is one request to a model.
type Call struct {
	// ID names the call in evidence, such as by its span id.
	ID    string
	Model string
	// Replayed is the model's last message in the request, if the request goes on with a tool loop.
	Replayed Message
	// Blind says that the telemetry would not show signatures in the request even if they were sent.
	Blind bool
	// Reply is the answer, if it asks for tools.
	Reply Message
	// Failed says that the call ended in an error, and Fault what Classify made of that error.
	Failed bool
	Fault  Fault
}

// A signedReply is the signed blocks that one call returned.
type signedReply struct {
	Message
	id, model string
}

// A Tracker follows the model calls of one conversation.
type Tracker struct {
	remember int
	replies  []signedReply
	// afterInvalid is true from an invalid-signature error until a call succeeds.
	afterInvalid bool
}

// NewTracker returns a Tracker that has seen no call. The config must be valid.
func NewTracker(config Config) *Tracker {
	return &Tracker{remember: config.WithDefaults().Remember}
}

// Add judges the next call and remembers its reply. There is no verdict for a
// call that had no signed reasoning to send back and no error about it.
func (t *Tracker) Add(call Call) Result {
	result := t.judge(&call)
	t.afterInvalid = call.Fault == Invalid || t.afterInvalid && call.Failed
	if call.Reply.Key != 0 && slices.ContainsFunc(call.Reply.Blocks, Block.Signed) {
		signed := slices.DeleteFunc(slices.Clone(call.Reply.Blocks), func(b Block) bool { return !b.Signed() })
		if len(t.replies) == t.remember {
			t.replies = slices.Delete(t.replies, 0, 1)
		}
		t.replies = append(t.replies, signedReply{Message{call.Reply.Key, signed}, call.ID, call.Model})
	}
	return result
}

// Size returns the bytes that the tracker holds, not counting model names.
func (t *Tracker) Size() int {
	size := int(unsafe.Sizeof(*t)) + cap(t.replies)*int(unsafe.Sizeof(signedReply{}))
	for _, kept := range t.replies {
		size += len(kept.id) + cap(kept.Blocks)*int(unsafe.Sizeof(Block{}))
	}
	return size
}

func (t *Tracker) judge(call *Call) Result {
	switch {
	case call.Fault == Invalid && t.afterInvalid:
		return verdict(layers.Rejected, reasonInvalidAgain)
	case call.Fault == Invalid:
		result := verdict(layers.Repaired, reasonInvalid)
		result.Kind, result.Operators = layers.Advice, []string{operatorStrip}
		return result
	case call.Fault == Missing:
		// The provider's error proves the loss, so the replay is judged even if the call is Blind.
		if result := t.checkReplay(call); result.Verdict == layers.Repaired {
			return result
		}
		return verdict(layers.Rejected, reasonMissing)
	}
	result := t.checkReplay(call)
	if call.Blind && result.Verdict.Faulty() {
		return verdict(layers.Unchecked, reasonNotObservable)
	}
	return result
}

// checkReplay compares the replayed message with the reply that it is a copy of.
func (t *Tracker) checkReplay(call *Call) Result {
	var result Result
	// Retries can return the same tool calls under different signatures, and any of them may come back.
	for i := len(t.replies) - 1; i >= 0 && call.Replayed.Key != 0; i-- {
		source := &t.replies[i]
		switch {
		case source.Key != call.Replayed.Key:
		case len(source.Blocks) > limitBlocks || len(call.Replayed.Blocks) > limitBlocks:
			return verdict(layers.Unchecked, reasonNotObservable)
		case intact(source.Blocks, call.Replayed.Blocks):
			return verdict(layers.OK, "")
		case result.Verdict == "":
			result = t.judgeBrokenReplay(source, call)
		}
	}
	return result
}

// intact reports whether every returned block was sent, in order.
func intact(returned, sent []Block) bool {
	for _, block := range sent {
		if len(returned) > 0 && block == returned[0] {
			returned = returned[1:]
		}
	}
	return len(returned) == 0
}

// judgeBrokenReplay judges a replay that is not intact. It is repaired only if every
// block that did not come back has exactly one original.
func (t *Tracker) judgeBrokenReplay(source *signedReply, call *Call) Result {
	if source.model != call.Model {
		return verdict(layers.Rejected, reasonOtherModel)
	}
	// If no block is lost, they came back out of order.
	first, reason := source.Blocks[0], ""
	for _, block := range source.Blocks {
		if slices.Contains(call.Replayed.Blocks, block) {
			continue
		}
		how, candidates := t.explainLost(block, source, call.Replayed.Blocks)
		if candidates != 1 {
			result := verdict(layers.Rejected, reasonAmbiguous)
			if candidates == 0 {
				result.Reason = reasonNoExactMatch
			}
			result.Evidence = []layers.Fact{{Name: factCandidates, Count: int64(candidates)}}
			return result
		}
		if reason == "" {
			first, reason = block, how
		}
	}
	return Result{Source: source.id, Result: layers.Result{
		Verdict: layers.Repaired, Kind: layers.Exact, Reason: cmp.Or(reason, reasonAltered), Operators: []string{operatorRestore},
		Evidence: []layers.Fact{
			{Name: factSourceSpan, Text: source.id},
			{Name: factSignatureLength, Count: int64(first.signature.length)},
			{Name: factSignatureHash, Text: hex.EncodeToString(first.signature.prefix[:])},
		},
	}}
}

// explainLost says what became of a block that did not come back, and how many signed blocks could be its original.
func (t *Tracker) explainLost(lost Block, source *signedReply, sent []Block) (reason string, candidates int) {
	sameText := func(_ *signedReply, b Block) bool { return b.trimmed == lost.trimmed }
	unknownReasoning := false
	for _, block := range sent {
		switch {
		case block.signature == lost.signature:
			return reasonAltered, 1
		case block.form == asReasoning && block.text == lost.text:
			reason = reasonDropped
			if block.Signed() {
				reason = reasonAltered
			}
			if lost.text == 0 {
				return reason, 1
			}
			return reason, t.countSignatures(source.model, sameText)
		case block.form != asReasoning && lost.text != 0 && block.trimmed == lost.trimmed:
			return reasonPlainText, t.countSignatures(source.model, sameText)
		case block.form != asText && block.text != 0:
			unknownReasoning = unknownReasoning || !slices.ContainsFunc(source.Blocks, func(b Block) bool { return b.text == block.text })
		}
	}
	if unknownReasoning {
		return reasonAltered, 0
	}
	return reasonDropped, t.countSignatures(source.model, func(in *signedReply, b Block) bool {
		return b == lost || in != source && in.Key == source.Key && b.text == lost.text
	})
}

// countSignatures returns how many different signatures the model gave to the blocks that match.
func (t *Tracker) countSignatures(model string, match func(*signedReply, Block) bool) int {
	found := map[signatureDigest]bool{}
	for i := range t.replies {
		kept := &t.replies[i]
		for _, block := range kept.Blocks {
			if kept.model == model && match(kept, block) {
				found[block.signature] = true
			}
		}
	}
	return len(found)
}

func verdict(v layers.Verdict, reason string) Result {
	return Result{Result: layers.Result{Verdict: v, Reason: reason}}
}
