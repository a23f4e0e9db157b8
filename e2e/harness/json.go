package harness

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"strings"
)

// JSON is the exact text of a JSON value. The empty string is an absent value,
// and the accessors give zero for an absent value or one of another type.
type JSON string

// Args is a JSON object in the making.
type Args = map[string]any

func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))
}

// Encode marshals a value. It panics on one that has no JSON form.
func Encode(value any) JSON {
	text, err := json.Marshal(value, lenient())
	if err != nil {
		panic(err)
	}
	return JSON(text)
}

// MarshalJSON lets a JSON stand inside Args.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// UnmarshalJSON keeps the value's text as it is.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = JSON(text)
	return nil
}

// Decode unmarshals the value.
func (j JSON) Decode(into any) error { return json.Unmarshal([]byte(j), into, lenient()) }

func decoded[T any](j JSON) (value T) {
	_ = j.Decode(&value)
	return value
}

// Get follows a dotted path of member names and array indexes.
func (j JSON) Get(path string) JSON {
	for step := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(step); err != nil {
			j = j.Members()[step]
		} else if list := j.List(); index < len(list) {
			j = list[index]
		} else {
			return ""
		}
	}
	return j
}

// Members is an object's members.
func (j JSON) Members() map[string]JSON { return decoded[map[string]JSON](j) }

// List is an array's elements.
func (j JSON) List() []JSON { return decoded[[]JSON](j) }

// Str is a string's value.
func (j JSON) Str() string { return decoded[string](j) }

// Strings is the values of an array of strings.
func (j JSON) Strings() []string { return decoded[[]string](j) }

// Int is an integer's value.
func (j JSON) Int() int { return decoded[int](j) }

// Bool is a boolean's value.
func (j JSON) Bool() bool { return j == "true" }

// Any matches every value.
func Any(JSON) bool { return true }

// Where matches a value that has, at each path, the given string or number:
// Where("kind", "call", "tool", "echo").
func Where(pathsAndValues ...string) func(JSON) bool {
	return func(j JSON) bool {
		for i := 0; i < len(pathsAndValues); i += 2 {
			got, want := j.Get(pathsAndValues[i]), pathsAndValues[i+1]
			if string(got) != want && got.Str() != want {
				return false
			}
		}
		return true
	}
}

// Filter keeps the values that match.
func Filter(values []JSON, match func(JSON) bool) (kept []JSON) {
	for _, value := range values {
		if match(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// Message is a JSON-RPC message, or a batch, exactly as it arrived.
type Message struct {
	JSON
	ID     JSON
	Method string
}

// ParseMessage reads a message's envelope. Text that is not JSON is kept too.
func ParseMessage(text []byte) Message {
	whole := JSON(text)
	members := whole.Members()
	return Message{whole, members["id"], members["method"].Str()}
}

func (m Message) String() string { return tail(string(m.JSON)) }

// Text is what a model would read: an error's message, or the text of a result's
// content, contents or messages.
func (m Message) Text() string {
	members := m.Members()
	if failure, ok := members["error"]; ok {
		return failure.Get("message").Str()
	}
	var parts []string
	result := members["result"].Members()
	for _, block := range append(result["content"].List(), result["contents"].List()...) {
		parts = append(parts, block.Get("text").Str())
	}
	for _, turn := range result["messages"].List() {
		parts = append(parts, turn.Get("content.text").Str())
	}
	return strings.Join(parts, "\n")
}

// Failed reports a JSON-RPC error, or a result with isError.
func (m Message) Failed() bool { return m.Get("error") != "" || m.Get("result.isError").Bool() }

// Refused reports a failure that AgentGate sent in the server's place.
func (m Message) Refused() bool { return m.Failed() && strings.HasPrefix(m.Text(), "[AgentGate] ") }
