package execute

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/fault"
)

const recordVersion = 1

type recordFile struct {
	Version int `json:"version"`
	memory
}

// MarshalJSON writes the record with its format version.
func (r Record) MarshalJSON() ([]byte, error) {
	return json.Marshal(recordFile{recordVersion, r.memory})
}

// UnmarshalJSON reads a record of this release or an earlier one.
func (r *Record) UnmarshalJSON(text []byte) error {
	var file recordFile
	if err := decode(text, &file); err != nil {
		return err
	}
	switch file.Version {
	case recordVersion:
	case 0:
		j, err := unversioned(text)
		if err != nil {
			return err
		}
		file.memory = memory{Jobs: []*job{j}}
	default:
		return fault.Atf("version", "%d is unknown: this release reads up to %d", file.Version, recordVersion)
	}
	for i, j := range file.Jobs {
		switch field := fmt.Sprintf("commands[%d]", i); {
		case j == nil || j.Command.ID == "":
			return fault.Atf(field+".command.id", "is missing")
		case !slices.Contains([]Phase{Launching, Confirming, Draining, Done, RollingBack, RolledBack}, j.Phase):
			return fault.Atf(field+".phase", "%q is unknown", j.Phase)
		}
	}
	if i := slices.Index(file.Waves, nil); i >= 0 {
		return fault.Atf(fmt.Sprintf("waves[%d]", i), "is null")
	}
	r.memory = file.memory
	return nil
}

func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		return fault.Atf(strings.TrimPrefix(mismatch.Field, "memory."), "cannot be a JSON %s", mismatch.Value)
	}
	if err != nil {
		return fault.Atf("", "%w", err)
	}
	return nil
}

// unversioned reads the first release's record, which was one command. Its phase Starting lasted until the launches were made.
func unversioned(text []byte) (*job, error) {
	j := &job{}
	if err := decode(text, j); err != nil {
		return nil, err
	}
	if j.Command.ID == "" {
		return nil, fault.Atf("version", "is missing")
	}
	j.Started, j.Pods, j.Saved = j.Since, evictionsOf(j.Command), j.Command.Savings
	j.Strikes = lo.Ternary(j.Failure == "", 0, 1)
	if j.Phase == "Starting" {
		j.Phase = Launching
		return j, nil
	}
	j.Seen = map[string]time.Time{}
	for _, r := range j.Command.Replacements {
		j.Seen[r.Name] = j.Since
	}
	return j, nil
}
