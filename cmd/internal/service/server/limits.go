package server

// limits tell a client what it may send, so that it can refuse before uploading.
type limits struct {
	MaxFileBytes       int64    `json:"maxFileBytes"`
	MaxFiles           int      `json:"maxFiles"`
	MaxBatchBytes      int64    `json:"maxBatchBytes"`
	MaxJSONBytes       int64    `json:"maxJsonBytes"`
	MaxSide            int      `json:"maxSide"`
	MaxPixels          int64    `json:"maxPixels"`
	MaxFrames          int      `json:"maxFrames"`
	MaxAnimationPixels int64    `json:"maxAnimationPixels"`
	AllowTypes         []string `json:"allowTypes"`
	MaxSpillBytes      int64    `json:"maxSpillBytes"`
	Threshold          int      `json:"threshold"`
	MaxPromptBytes     int64    `json:"maxPromptBytes"`
}

func showLimits(c *call) error {
	a, spills := c.stores.Attachments().Limits(), c.stores.Spills().Limits()
	return sendJSON(c, limits{
		MaxFileBytes: a.MaxBytes, MaxFiles: a.MaxItems, MaxBatchBytes: a.MaxBatchBytes, MaxJSONBytes: c.maxJSONBytes(),
		MaxSide: a.MaxSide, MaxPixels: a.MaxPixels, MaxFrames: a.MaxFrames, MaxAnimationPixels: a.MaxAnimationPixels,
		AllowTypes:    append([]string{}, a.AllowTypes...),
		MaxSpillBytes: spills.MaxBytes, Threshold: spills.Threshold, MaxPromptBytes: c.config.PromptBytes,
	}, nil)
}

// maxJSONBytes bounds a JSON body that holds files. At the default memory it has
// room for a file of the largest default size in base64.
func (c *call) maxJSONBytes() int64 { return c.config.scaled(48<<20) - framingBytes }
