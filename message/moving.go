package message

import "github.com/pannier/pannier/history"

// These have moved to package history.
const (
	Converted         = history.Converted
	Noted             = history.Noted
	Gemini            = history.Gemini
	ReasonDamaged     = history.ReasonDamaged
	ReasonExpired     = history.ReasonExpired
	ReasonRequestFull = history.ReasonRequestFull
)

// Presets has moved to package history.
func Presets() []string { return history.Presets() }

// These have moved to package history.
type (
	Action = history.Action
	Reason = history.Reason
)
