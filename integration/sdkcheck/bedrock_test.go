package sdkcheck

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/pannier/pannier/errcode"
)

func converse(t *testing.T, url string, client *http.Client, messages []types.Message) (*bedrockruntime.ConverseOutput, error) {
	return bedrockruntime.New(bedrockruntime.Options{
		BaseEndpoint: &url, Region: "us-east-1", HTTPClient: client, Retryer: aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, nil
		}),
	}).Converse(t.Context(), &bedrockruntime.ConverseInput{ModelId: aws.String("m"), Messages: messages})
}

// bedrockJSON returns messages as the SDK sends them. Its types have no other way to JSON.
func bedrockJSON(t *testing.T, messages []types.Message) json.RawMessage {
	model := newRecorder(t, "{}")
	_, err := converse(t, model.url, &http.Client{}, messages)
	must(t, err)
	return <-model.messages
}

// survivesBedrock is [survives] for the SDK, which reads a message only as a reply.
func survivesBedrock(t *testing.T, ours []byte) {
	var written []json.RawMessage
	must(t, json.Unmarshal(ours, &written))
	var read []types.Message
	for _, m := range written {
		reply, err := converse(t, newRecorder(t, `{"output":{"message":`+string(m)+`}}`).url, &http.Client{}, []types.Message{})
		must(t, err)
		read = append(read, reply.Output.(*types.ConverseOutputMemberMessage).Value)
	}
	same(t, ours, bedrockJSON(t, read))
}

func TestBedrock(t *testing.T) { survivesBedrock(t, encode(t, "bedrock-converse")) }

func TestBedrockHistory(t *testing.T) {
	image := types.ImageBlock{Format: types.ImageFormatPng, Source: &types.ImageSourceMemberBytes{Value: png}}
	document := types.DocumentBlock{Format: types.DocumentFormatPdf, Name: aws.String("a"), Source: &types.DocumentSourceMemberBytes{Value: pdf}}
	written := bedrockJSON(t, []types.Message{{Role: types.ConversationRoleUser, Content: []types.ContentBlock{
		&types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{ToolUseId: aws.String("1"), Content: []types.ToolResultContentBlock{
			&types.ToolResultContentBlockMemberText{Value: buildLog}, &types.ToolResultContentBlockMemberImage{Value: image},
		}}},
		&types.ContentBlockMemberText{Value: question},
		&types.ContentBlockMemberImage{Value: image},
		&types.ContentBlockMemberDocument{Value: document},
	}}})
	fitsEveryWay(t, "bedrock-converse", written, 3, survivesBedrock)
}

func TestTransportRefusesASignedRequest(t *testing.T) {
	model := newRecorder(t, "{}")
	if _, err := converse(t, model.url, clientFor(t, newNode(t), model.url), []types.Message{}); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("got %v", err)
	}
}
