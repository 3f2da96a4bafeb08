package strictjson

import (
	"bytes"
	"encoding/json"
)

// Marshal is [json.Marshal], except that it leaves <, > and & as they are instead
// of spending six bytes on each.
func Marshal[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	err := e.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
