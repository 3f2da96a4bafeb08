package integration_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// plannedPolicies returns the IAM policies that the module makes for its example.
func plannedPolicies(t *testing.T) map[string]string {
	f := newTofu(t, idleServer(t))
	f.init(f.example)
	f.run(f.example, "plan", "-out=plan")
	var plan struct {
		Planned struct {
			Outputs struct {
				Documents struct{ Value map[string]string } `json:"policy_documents"`
			}
		} `json:"planned_values"`
	}
	must(t, json.Unmarshal(f.run(f.example, "show", "-json", "plan"), &plan))
	return plan.Planned.Outputs.Documents.Value
}

// withRights returns o as a new MinIO user who holds one policy.
func (o operator) withRights(s *testserver.Server, name, document string) operator {
	file, secret := filepath.Join(o.t.TempDir(), "policy.json"), name+"-secret"
	must(o.t, os.WriteFile(file, []byte(document), 0o600))
	runMC(o.t, s, "admin", "user", "add", "server", name, secret)
	runMC(o.t, s, "admin", "policy", "create", "server", name, file)
	runMC(o.t, s, "admin", "policy", "attach", "server", name, "--user", name)
	return o.with("AWS_ACCESS_KEY_ID="+name, "AWS_SECRET_ACCESS_KEY="+secret)
}

// putAged stores an image as an attachment of the default tenant, some days ago.
func putAged(t *testing.T, s *testserver.Server, image []byte, days int) string {
	key := layout.Tenant("default").Attachment(sha256.Sum256(image))
	written := time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
	_, err := s.Client().PutObject(t.Context(), &awss3.PutObjectInput{Bucket: aws.String(tofuBucket), Key: &key, Body: bytes.NewReader(image)},
		awss3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", written)))
	must(t, err)
	return key
}

func TestTerraformRightsOnMinIO(t *testing.T) {
	testserver.Slow(t, "it runs OpenTofu")
	t.Parallel()
	documents := plannedPolicies(t)
	s := testserver.MinIO(t)
	_, err := s.Client().CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: aws.String(tofuBucket)})
	must(t, err)
	backend := s.Backend(t, tofuBucket)
	root := operator{t, append(s.Env(), "PANNIER_STORE="+s.URL("s3", tofuBucket))}
	root.ok("retention", "set", "--days", "30")
	as := func(role string) operator { return root.withRights(s, role, documents[role]) }
	node, reader, sweeper, acme := as("node"), as("reader"), as("sweeper"), as("node-acme").with("PANNIER_TENANT=acme")
	unknownID := "sha256:" + string(bytes.Repeat([]byte("0"), 64))

	// A node does the main job, with either client, and can neither delete nor change the policy.
	content := node.putIn()
	content.takeOut(node.with("PANNIER_STORE=" + s.URL("minio", tofuBucket)))
	node.ok("keep", content.id, content.locator)
	node.fails("ATTACHMENT_NOT_FOUND", "open", unknownID)
	node.denied("erase", content.id)
	node.denied("erase", content.locator)
	node.denied("retention", "set", "--days", "60")
	content.takeOut(node)

	// What doctor must leave behind as a node is no damage.
	before := countKeys(t, backend)
	wantFindings(t, node.doctor(0), map[string]string{"rules-attachments": "warn", "rules-spills": "warn"})
	if left := countKeys(t, backend) - before; left != 3 {
		t.Errorf("doctor left %d objects, want one for each area and a large one", left)
	}
	reader.ok("verify")
	node.doctor(1, "--role", "sweeper")

	content.takeOut(reader)
	reader.denied("spill", "--ns", "build")
	reader.denied("erase", content.id)
	reader.doctor(0, "--role", "reader")
	reader.doctor(1)

	acme.putIn().takeOut(acme)
	acme.fails("ATTACHMENT_NOT_FOUND", "open", unknownID)
	acme.denied("open", "--tenant", "default", content.id)
	acme.denied("ls", "--tenant", "default")
	acme.denied("spill", "--tenant", "acme2", "--ns", "build")
	acme.ok("verify")
	acme.doctor(0)

	// A node renews old content by a copy, and a sweeper then removes the original.
	old := testimage.PNG(32, 32, 2)
	key := putAged(t, s, old, 31)
	id := "sha256:" + filepath.Base(key)
	node.ok("keep", id)
	node.denied("sweep")
	sweeper.ok("sweep")
	var roles []layout.Role
	for info, err := range backend.List(t.Context(), key) {
		must(t, err)
		parsed, _ := layout.Parse(info.Key)
		roles = append(roles, parsed.Role)
	}
	if slices.Sort(roles); !slices.Equal(roles, []layout.Role{layout.Copy, layout.Marker}) {
		t.Errorf("after the sweep there are the roles %v, want a copy and a marker", roles)
	}
	node.denied("erase", id) // which must not hide the copy
	if !bytes.Equal(reader.ok("open", id), old) {
		t.Error("the renewed image came out changed")
	}
	sweeper.doctor(0, "--role", "sweeper")
	sweeper.doctor(1)
	sweeper.denied("retention", "set", "--days", "60")
	sweeper.ok("erase", content.id)
	node.fails("ATTACHMENT_NOT_FOUND", "open", content.id)
}
