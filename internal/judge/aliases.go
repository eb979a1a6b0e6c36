package judge

import (
	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/packed"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/judge/timeline"
)

// The names by which callers know the parts of the judge.
//
//nolint:revive // Each is documented where it is declared.
type (
	Layer          = digest.Layer
	Finding        = digest.Finding
	Origin         = digest.Origin
	Digest         = digest.Digest
	Call           = digest.Call
	Signs          = digest.Signs
	Prompt         = digest.Prompt
	Block          = digest.Block
	ToolList       = digest.ToolList
	Link           = digest.Link
	Inheritance    = digest.ParentDefaults
	Packed         = packed.Packed
	Packer         = packed.Packer
	Unpacker       = packed.Unpacker
	HistoryOptions = timeline.Options
)

//nolint:revive // Each is documented where it is declared.
const (
	Tool, Output, Retrieval, Memory, Plan = passes.Tool, passes.Output, passes.Retrieval, passes.Memory, passes.Plan
	Code, Reasoning, Context, Approval    = passes.Code, passes.Reasoning, passes.Context, passes.Approval

	EmptyReply, AnnouncedStep, Reasoned, CarriesHistory = digest.EmptyReply, digest.AnnouncedStep, digest.Reasoned, digest.CarriesHistory
	Compacted, HistoryOnServer, HasRecorded             = digest.Compacted, digest.HistoryOnServer, digest.HasRecorded

	FactInvalidValues, FactEnumValues, FactEnumInPrompt = pass.FactInvalidValues, pass.FactEnumValues, pass.FactEnumInPrompt
	ReasonInternalError, ReasonOverload, Prefix         = digest.ReasonInternalError, digest.ReasonOverload, attrs.Prefix
)

//nolint:revive // Each is documented where it is declared.
var (
	Layers                               = passes.Names()
	JudgesReply, MemoryEntry             = passes.JudgesReply, passes.MemoryEntry
	SameSpan, SameResponse               = timeline.SameSpan, timeline.SameResponse
	WrapsDuplicate, ConcurrentDuplicates = timeline.WrapsDuplicate, timeline.ConcurrentDuplicates
	Order, Twins                         = timeline.Order, timeline.Duplicates
)
