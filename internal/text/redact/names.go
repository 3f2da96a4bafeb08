package redact

import (
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
)

// This file knows which names are given secrets.

var (
	// secretWords end the name of a secret, even with no break before them, as in PGPASSWORD.
	secretWords = strings.Fields("password passwd passphrase secret token apikey authkey secretkey accesskey privatekey credential credentials authorization cookie")

	// secretPairs are last words that mean a secret only after certain others. In the
	// name of an environment variable, any word will do.
	secretPairs = map[string][]string{
		"key":  strings.Fields("api secret private access account shared signing encryption master license auth app ssh deploy subscription"),
		"pass": strings.Fields("db database smtp mail user admin root proxy"),
		"pwd":  strings.Fields("db database user admin"),
		"auth": strings.Fields("basic"),
		"base": strings.Fields("key"), // Rails's secret_key_base
		"data": strings.Fields("key"), // a kubeconfig's client-key-data
	}

	// After these words, a token or key is an id or a piece of text.
	harmlessBefore = strings.Fields("page next continuation pagination cursor sync idempotency cancellation max eos bos pad unk " +
		"public pub primary foreign partition sort cache object gpg")

	// These end the name of a setting that is about a secret, as in DB_PASSWORD_FILE.
	harmlessAfter = strings.Fields("file path dir id ids name names arn url uri endpoint type header length size limit count ttl " +
		"expiry expiration lifetime timeout seconds minutes days enabled required policy version prefix")

	nameWord     = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)
	variableName = lazy.Regexp(`^[A-Z0-9]*(_[A-Z0-9]*)+$`)
)

// IsSecretName reports whether a variable, field, column or header with this name holds a secret.
func IsSecretName(name string) bool {
	if !mayEndName([]byte(name)) || name == "PublicKeyToken" { // which is the id of a .NET assembly
		return false
	}
	words := nameWord().FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	isVariable := variableName().MatchString(name)
	for i, word := range slices.Backward(words) {
		before, isLast := "", i == len(words)-1
		if i > 0 {
			before = words[i-1]
		}
		switch {
		case isLast && slices.Contains(harmlessAfter, word), (word == "token" || word == "key") && slices.Contains(harmlessBefore, before):
			return false
		case slices.ContainsFunc(secretWords, func(secret string) bool { return strings.HasSuffix(word, secret) }),
			slices.Contains(secretPairs[word], before),
			isVariable && isLast && before != "" && slices.Contains([]string{"key", "pass", "pwd", "auth", "pat"}, word):
			return true
		case !isVariable: // a variable may go on, as in API_KEY_STAGING
			return false
		}
	}
	return false
}

// nameEnds holds hashes of the last three letters of the words that can announce a secret.
var nameEnds = func() *[1 << 12]bool {
	var set [1 << 12]bool
	for _, word := range append(strings.Fields("key pass pwd auth pat base data sig signature bearer"), secretWords...) {
		set[lastThree([]byte(word))] = true
	}
	return &set
}()

func lastThree(word []byte) uint16 {
	n := len(word)
	return uint16(word[n-3]&3)<<10 | uint16(word[n-2]&31)<<5 | uint16(word[n-1]&31)
}

var startsSeparator = byteSet("=: \t\"'\\>]\x1b\r\n")

// mayEndName quickly rules out most words as the end of a secret's name. Every word of a text passes through it.
func mayEndName(word []byte) bool {
	for len(word) > 0 && (word[len(word)-1] <= '9' || word[len(word)-1] == '_') {
		word = word[:len(word)-1]
	}
	if len(word) < 3 {
		return false
	}
	return nameEnds[lastThree(word)] || word[len(word)-1] <= 'Z' && slices.Contains(word, '_')
}
