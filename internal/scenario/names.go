package scenario

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var numbered = regexp.MustCompile(`^(.*?)(\d{1,4})\.\.(\d{1,4})$`)

// expand turns "a,job-1..3" into a, job-1, job-2 and job-3.
func expand(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		match := numbered.FindStringSubmatch(name)
		if match == nil {
			names = append(names, name)
			continue
		}
		from, _ := strconv.Atoi(match[2])
		to, _ := strconv.Atoi(match[3])
		for i := min(from, to); i <= max(from, to); i++ {
			names = append(names, fmt.Sprintf("%s%0*d", match[1], len(match[2]), i))
		}
	}
	return names
}

// named returns the positions of the objects with the name. A command goes by its ID.
func named(list reflect.Value, name string) (found []int) {
	for i := range list.Len() {
		own := list.Index(i).FieldByName("Name")
		if !own.IsValid() {
			own = list.Index(i).FieldByName("ID")
		}
		if own.String() == name {
			found = append(found, i)
		}
	}
	return found
}

func indexOf(list reflect.Value, kind, name string) (int, error) {
	switch found := named(list, name); len(found) {
	case 0:
		return 0, fmt.Errorf("there is no %s %s", kind, name)
	case 1:
		return found[0], nil
	default:
		return 0, fmt.Errorf("more than one %s is named %s: use cluster, with an index", kind, name)
	}
}

func find[T any](list []T, kind, name string) (*T, error) {
	i, err := indexOf(reflect.ValueOf(list), kind, name)
	if err != nil {
		return nil, err
	}
	return &list[i], nil
}
