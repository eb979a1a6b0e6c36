package sessionlog

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spanmend/spanmend/analyzer/internal/archive/format"
	"github.com/spanmend/spanmend/internal/rawjson"
)

// A fork finds where an agent's own rows begin. Codex opens the log of a forked session or
// sub-agent with a copy of its parent's rows, counts included, under the time of the copying.
type fork struct {
	// replaying is true while the rows are the parent's, and parentsTurn if the present turn is known to be.
	replaying, parentsTurn bool
	// created is when the session was made, and latest the latest time of any row.
	created, latest int64
}

// replayPause is longer than the time between two copied rows, and shorter than a model's reply takes.
const replayPause = int64(time.Second)

func forkOf(row rawjson.Value) fork {
	meta := row.Get("payload")
	created := cmp.Or(timeOfID(meta.Get("id").Str()), timeOf(meta.Get("timestamp")))
	return fork{replaying: meta.Get("forked_from_id").Set(), created: created, latest: timeOf(row.Get("timestamp"))}
}

// see takes the next row, numbered from 1. The copy ends at a turn that started after the session was made or, where turns do not tell, at the first pause.
func (f *fork) see(number int, kind string, row rawjson.Value) {
	if f.replaying = f.replaying || kind == "session_meta" && number == 2; !f.replaying {
		return
	}
	if kind == "task_started" || kind == "turn_context" {
		turn := row.Get("payload")
		if started := cmp.Or(timeOfID(turn.Get("turn_id").Str()), timeOf(turn.Get("started_at"))); started != 0 && f.created != 0 {
			f.parentsTurn = started < f.created
			f.replaying = f.parentsTurn
		} else if kind == "task_started" {
			f.parentsTurn = false
		}
	}
	at := timeOf(row.Get("timestamp"))
	f.replaying = f.replaying && (at-f.latest < replayPause || f.parentsTurn && at-f.latest < longestReplayPause)
	f.latest = max(f.latest, at)
}

// longestReplayPause allows for a slow disk while a turn is known to be the parent's.
const longestReplayPause = int64(30 * time.Second)

func timeOf(v rawjson.Value) int64 {
	at, _ := format.ParseTime(v.Text()) // What is no time is 0.
	return at
}

// timeOfID returns the time in a UUID of version 7, or 0.
func timeOfID(id string) int64 {
	digits := strings.ReplaceAll(id, "-", "")
	if len(digits) != 32 || digits[12] != '7' {
		return 0
	}
	milliseconds, _ := strconv.ParseInt(digits[:12], 16, 64) // What is not hex is 0.
	return milliseconds * int64(time.Millisecond)
}
