package server

import (
	_ "embed"
	"encoding/json"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPIYAML []byte

// openAPI returns the document as JSON, which every tool reads.
var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPIYAML, &document); err != nil {
		return nil, err
	}
	return json.Marshal(document)
})

func serveOpenAPI(c *call) error {
	document, err := openAPI()
	return sendJSON(c, document, err)
}
