package server

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPIYAML []byte

// openAPI returns the document as JSON, which every tool reads.
var openAPI = sync.OnceValues(func() ([]byte, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPIYAML, &document); err != nil {
		return nil, err
	}
	return json.MarshalIndent(document, "", "  ")
})

func serveOpenAPI(c *call) error {
	document, err := openAPI()
	if err != nil {
		return err
	}
	return c.reply.Send(http.StatusOK, "application/json", document)
}
