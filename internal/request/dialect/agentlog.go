package dialect

import "bytes"

// agentLog reads the second copy of media that coding agents keep in their logs,
// for their own display. The copy that the model sees is in a provider's format.
func (w *walker) agentLog(o object) bool {
	switch o.kind {
	case "event_msg": // Codex's record of what its interface showed
		o.Unsent = true
		w.members(o)
		return true
	case "user_message":
		for image := range o.Get("images").Children() {
			// An image may also be given by its path, which has no scheme.
			if o.Unsent && image.IsString() && bytes.ContainsRune(image.Raw(), ':') {
				w.add(object{value: image, Context: o.Context}, Media{Data: image, Spelling: DataURL})
			}
		}
	case "image", "pdf": // a file that Claude Code read
		if file := o.Get("file"); o.Unsent && file.Get("base64").IsString() {
			w.add(o, Media{Data: file.Get("base64"), Declared: file.Get("type").String()})
			return true
		}
	}
	return false
}
