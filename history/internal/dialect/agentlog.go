package dialect

// agentLog reads Codex's record of what its interface showed. It holds a second copy
// of media, and the copy that the model sees is in the provider's format.
func (w *walker) agentLog(o object) bool {
	if o.kind != "event_msg" {
		return false
	}
	payload := o.Get("payload")
	w.walk(payload, w.unsent(payload, o.Context))
	return true
}
