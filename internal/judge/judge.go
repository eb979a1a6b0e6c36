// Package judge runs the layers over GenAI spans, for both the processor and the analyzer. It calls no model.
//
// It works in two stages. A Digester is stateless and parallel: one span gives a
// digest, which holds the span's own verdicts and a few counts and hashes, and the
// content is let go. A History then folds one conversation's digests: it takes them
// in time order, for the rules that need to know what came before. AppendAttributes turns a
// digest into span attributes, and Digester.Recorded reads them back.
//
// This package only drives its sub-packages, each of which imports only those before it:
//
//	digest    what is kept of one span
//	packed    digests as bytes
//	attrs     digests as repair.* attributes
//	extract   one span's facts and content, for any layer
//	timeline  duplicates, threads, turns and gaps
//	pass      what a layer implements
//	passes    one file a layer, and their table
package judge

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spanmend/spanmend/internal/judge/attrs"
	"github.com/spanmend/spanmend/internal/judge/digest"
	"github.com/spanmend/spanmend/internal/judge/extract"
	"github.com/spanmend/spanmend/internal/judge/pass"
	"github.com/spanmend/spanmend/internal/judge/passes"
	"github.com/spanmend/spanmend/internal/span"
)

// The settings of Config.Evidence.
const (
	evidenceCodes   = "codes"
	evidenceContent = passes.EvidenceContent
)

// pastSteps is how many earlier steps of a turn are kept, unless a layer reads more.
const pastSteps = 8

// Config holds the settings that the processor and the analyzer share. The zero Config is the defaults.
type Config passes.Config

// Validate returns an error that names the first bad setting.
func (c Config) Validate() error {
	_, err := New(c)
	return err
}

// A Judge holds a configuration, ready for use. It is safe for concurrent use.
type Judge struct {
	reading  extract.Options
	settings pass.Settings
	codec    *attrs.Codec
	// layers has those that are switched on.
	layers []*layer
	// links is set offline, where digests share the links of their prompts.
	links *digest.LinkTable
}

// New returns a judge, or an error that names the first bad setting.
func New(config Config) (*Judge, error) {
	if e := config.Evidence; e != "" && e != evidenceCodes && e != evidenceContent {
		return nil, fmt.Errorf("evidence is %q: give %s or %s", e, evidenceCodes, evidenceContent)
	}
	if err := config.Redaction.Validate(); err != nil {
		return nil, fmt.Errorf("redaction: %w", err)
	}
	j := &Judge{
		reading:  extract.Options{Redaction: config.Redaction, PastSteps: pastSteps},
		settings: pass.Settings{WithContent: config.Evidence == evidenceContent},
	}
	var err error
	if j.reading.Humans, err = compileHumans(config.Conversation); err != nil {
		return nil, err
	}
	if j.settings.Schemas, err = pass.CompileSchemas(config.Schemas); err != nil {
		return nil, err
	}
	for _, schemas := range j.settings.Schemas {
		j.reading.NamedAgents = append(j.reading.NamedAgents, schemas.Agent)
	}
	if err = j.buildLayers((*passes.Config)(&config)); err != nil {
		return nil, err
	}
	if j.reading.Rules, err = rules(config, j.settings.Schemas); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Judge) buildLayers(config *passes.Config) error {
	var all []digest.LayerInfo
	for order, entry := range passes.Table {
		built, err := entry.New(config)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name, err)
		}
		all = append(all, digest.LayerInfo{Layer: entry.Name, Order: uint8(order), DependsOnReply: entry.DependsOnReply})
		if built != nil {
			j.layers = append(j.layers, newLayer(all[order], built))
		}
		if entry.PastSteps != nil {
			j.reading.PastSteps = max(j.reading.PastSteps, entry.PastSteps(config))
		}
	}
	j.codec = attrs.NewCodec(all, j.settings.WithContent)
	return nil
}

func compileHumans(config passes.ConversationConfig) (extract.Humans, error) {
	humans := extract.Humans{Tools: config.HumanTools}
	if slices.Contains(config.HumanTools, "") {
		return humans, errors.New("conversation.human_tools has an empty name")
	}
	for i, pattern := range config.Filler {
		filler, err := regexp.Compile(pattern)
		if err != nil {
			return humans, fmt.Errorf("conversation.filler[%d]: %w", i, err)
		}
		if filler.MatchString("") && filler.MatchString("Hello") {
			return humans, fmt.Errorf("conversation.filler[%d]: %q matches every message; give words that only the harness writes", i, pattern)
		}
		humans.Filler = append(humans.Filler, filler)
	}
	return humans, nil
}

// Offline returns the same judge for a caller that keeps its digests and folds them
// later. Its digesters share the links of their prompts, so memory follows the
// number of distinct messages. It holds about so many bytes of the latest links.
func (j *Judge) Offline(bytes int) *Judge {
	offline := *j
	offline.settings.Offline, offline.links = true, digest.NewLinkTable(bytes)
	return &offline
}

// ShowingTools returns the same judge with digesters that also show the observer what spans say of tools. No digest changes.
func (j *Judge) ShowingTools(observer extract.ToolObserver) *Judge {
	showing := *j
	showing.reading.Tools = observer
	return &showing
}

// Labeling returns the same judge with digesters that have each message of a prompt labelled. No verdict changes.
func (j *Judge) Labeling(labels extract.Labeler) *Judge {
	labeling := *j
	labeling.reading.Labels = labels
	return &labeling
}

// Rules returns the value of repair.rules: the rules' version and a hash of the configuration.
func (j *Judge) Rules() string { return j.reading.Rules }

// AppendAttributes appends every repair.* attribute of a digest's span: its verdicts, then its facts.
func (j *Judge) AppendAttributes(to span.Attributes, d *digest.Digest) span.Attributes {
	return j.codec.Append(to, d)
}

// Unchecked returns the attributes of a GenAI span that no layer could look at, for the given reason.
func (j *Judge) Unchecked(reason string) span.Attributes { return attrs.Unchecked(reason, j.Rules()) }
