package server

import (
	"net/http"
	"strings"

	"github.com/rs/cors"

	"github.com/pannier/pannier/errcode"
)

// allowOrigins lets the web pages of the configured origins call next. They still
// need a token; cookies mean nothing to the service.
func (s *Server) allowOrigins(next http.Handler) (http.Handler, error) {
	s.origins = http.NewCrossOriginProtection()
	if len(s.config.CORSOrigins) == 0 {
		return next, nil // package cors takes an empty list to mean every origin
	}
	var origins []string
	for _, given := range s.config.CORSOrigins {
		origin := asBrowsersSend(given)
		origins = append(origins, origin)
		if s.origins.AddTrustedOrigin(origin) != nil || strings.Contains(origin, "*") {
			return nil, errcode.New(errcode.StoreMisconfigured,
				"the origin %.100q must be a scheme and a host, with no path or wildcard, such as https://app.example", given)
		}
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Content-Range", "ETag", "Link", "Retry-After", "Content-Disposition", changesHeader, tokensHeader, requestIDHeader},
		MaxAge:         600,
	}).Handler(next), nil
}

// asBrowsersSend returns an origin in lower case, with no final slash and no default port.
func asBrowsersSend(origin string) string {
	origin = strings.TrimSuffix(strings.ToLower(origin), "/")
	if strings.HasPrefix(origin, "https://") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}
