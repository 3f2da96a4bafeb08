package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tiktoken-go/tokenizer"

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// quote returns a JSON string that holds text as it is, or bytes as base64.
func quote[T string | []byte](value T) string {
	quoted, _ := json.Marshal(value) // both always encode
	return string(quoted)
}

// sampleTexts returns texts of each kind. The sentences say the same in each language.
func (b *bench) sampleTexts() map[string][]string {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 3000)
	_, _ = random.Read(noise) // it never fails
	var records strings.Builder
	for i := range 100 {
		fmt.Fprintf(&records, `{"id":%d,"name":"crate %d","price":%.2f,"tags":["new","small"],"sold":false},`, 1000+i*37, i, float64(i)*1.37)
	}
	kinds := map[string][]string{
		"a log": {string(testtext.Log(20_000, 1))}, "JSON": {records.String()},
		"hex": {fmt.Sprintf("%x", noise)}, "base64": {base64.StdEncoding.EncodeToString(noise)},
	}
	for language, sentences := range map[string]string{
		"English":  "The build failed because a file was missing. Please check the settings and try again later. ",
		"German":   "Der Build ist fehlgeschlagen, weil eine Datei fehlte. Bitte prüfen Sie die Einstellungen und versuchen Sie es später erneut. ",
		"Russian":  "Сборка не удалась, потому что отсутствовал файл. Проверьте настройки и повторите попытку позже. ",
		"Hindi":    "एक फ़ाइल न होने के कारण बिल्ड विफल हो गया। कृपया सेटिंग जाँचें और बाद में फिर से कोशिश करें। ",
		"Japanese": "ファイルが見つからないため、ビルドに失敗しました。設定を確認して、後でもう一度お試しください。",
		"Chinese":  "由于缺少一个文件，构建失败了。请检查设置，稍后再试。",
	} {
		kinds[language] = []string{strings.Repeat(sentences, 20)}
	}
	for _, r := range b.recordings() {
		var results strings.Builder
		for _, message := range r.Messages {
			var m struct{ Content []struct{ Content string } }
			_ = json.Unmarshal(message, &m) // whatever has another shape is passed over
			for _, block := range m.Content {
				results.WriteString(block.Content)
			}
		}
		kinds["a conversation's results"] = append(kinds["a conversation's results"], results.String()[:min(results.Len(), 100_000)])
	}
	return kinds
}

func judgeEstimate(b *bench) {
	b.section("the estimate of tokens", "The estimate for OpenAI's profile, divided by the count of its o200k_base tokenizer.")
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	b.must(err)
	profile, err := history.Preset("openai")
	b.must(err)
	store := history.New(nil, nil, history.Options{})
	b.header("text", "samples", "median", "least", "most")
	kinds, least := b.sampleTexts(), 100.0
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		var ratios []float64
		for _, text := range slices.DeleteFunc(kinds[kind], func(text string) bool { return text == "" }) {
			counted, err := codec.Count(text)
			b.must(err)
			d, err := store.Restore(b.ctx, []byte(`{"role":"user","content":`+quote(text)+`}`), history.RestoreOptions{Profile: &profile})
			b.must(err)
			ratios = append(ratios, float64(d.Tokens())/float64(counted))
		}
		least = min(least, slices.Min(ratios))
		b.line(kind, count(float64(len(ratios))), times(spreadOf(ratios).median), times(slices.Min(ratios)), times(slices.Max(ratios)))
	}
	network{bench: b}.find("the lowest estimate against the count", exactly(least), times, atLeast(1))
}
