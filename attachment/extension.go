package attachment

import (
	"cmp"

	"github.com/pannier/pannier/admission"
)

const openXML = "application/vnd.openxmlformats-officedocument."

// extensions is fixed, because the system's table differs between machines and
// offers several for one type, such as .jfif for JPEG.
var extensions = map[string]string{
	admission.PNG: ".png", admission.JPEG: ".jpg", admission.GIF: ".gif", admission.WebP: ".webp",
	"image/avif": ".avif", "image/bmp": ".bmp", "image/heic": ".heic", "image/svg+xml": ".svg", "image/tiff": ".tiff",

	"application/pdf": ".pdf", "application/json": ".json", "application/xml": ".xml", "application/rtf": ".rtf",
	"application/zip": ".zip", "application/gzip": ".gz", "application/msword": ".doc", "application/vnd.ms-excel": ".xls",
	openXML + "wordprocessingml.document": ".docx", openXML + "spreadsheetml.sheet": ".xlsx", openXML + "presentationml.presentation": ".pptx",

	"text/plain": ".txt", "text/markdown": ".md", "text/csv": ".csv", "text/tab-separated-values": ".tsv", "text/html": ".html", "text/xml": ".xml",

	"audio/aac": ".aac", "audio/aiff": ".aiff", "audio/flac": ".flac", "audio/mp4": ".m4a", "audio/mpeg": ".mp3", "audio/ogg": ".ogg", "audio/wav": ".wav",
	"video/avi": ".avi", "video/mp4": ".mp4", "video/mpeg": ".mpeg", "video/quicktime": ".mov", "video/webm": ".webm",
}

// Extension returns the file name extension for a media type, such as ".pdf". It is
// ".bin" for a type that it does not know.
func Extension(mediaType string) string { return cmp.Or(extensions[mediaType], ".bin") }
