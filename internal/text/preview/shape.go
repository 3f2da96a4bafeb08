package preview

const (
	maxKeyBytes = 100
	maxShapes   = 10_000
)

// A shape describes all the JSON values that stand at one path.
type shape struct {
	key    string // as stored, with its quotes
	count  int64
	kinds  kinds
	values valueTally[*record]

	siblings int  // how many records could have had the path; set at the end
	isSecret bool // its key names a secret

	longestString int // as stored

	// These are the fewest and the most elements in an array, or keys in an object.
	shortest, longest int64
	measured          bool // they have been set

	fields   []*shape // in the order first seen
	lastUsed int      // the field that was looked up last
	elements *shape   // of an array, or the values of a map
	mapKeys  []string // some keys, if the object is a map: one whose keys are data, such as versions
}

// kinds is a set of JSON's types, with a bit for each of kindNames.
type kinds uint8

var kindNames = []string{"object", "array", "string", "number", "boolean", "null"}

const (
	objectKind kinds = 1 << iota
	arrayKind
	stringKind
	numberKind
	booleanKind
	nullKind
)

func (k kinds) areSeveral() bool { return k&(k-1) != 0 }

// addKind counts a value, given its first byte.
func (s *shape) addKind(first byte) {
	s.count++
	switch first {
	case '{':
		s.kinds |= objectKind
	case '[':
		s.kinds |= arrayKind
	case '"':
		s.kinds |= stringKind
	case 't', 'f':
		s.kinds |= booleanKind
	case 'n':
		s.kinds |= nullKind
	default:
		s.kinds |= numberKind
	}
}

func (s *shape) addLength(n int64) {
	if !s.measured {
		s.shortest, s.measured = n, true
	}
	s.shortest, s.longest = min(s.shortest, n), max(s.longest, n)
}

func (s *shape) element() *shape {
	if s.elements == nil {
		s.elements = new(shape)
	}
	return s.elements
}

// field returns the shape of the values under a key. It returns nil if that is
// new, and total, the number of shapes made so far, has reached its limit.
func (s *shape) field(key []byte, total *int) *shape {
	if s.mapKeys != nil {
		return s.element()
	}
	// Records mostly repeat their keys in order, so the search starts after the last one.
	for range s.fields {
		if s.lastUsed++; s.lastUsed >= len(s.fields) {
			s.lastUsed = 0
		}
		if f := s.fields[s.lastUsed]; f.key == string(key) {
			return f
		}
	}
	if s.looksLikeMap() {
		s.becomeMap()
		return s.element()
	}
	if *total++; *total > maxShapes {
		return nil
	}
	s.fields = append(s.fields, &shape{key: string(key), isSecret: namesSecret(key)})
	return s.fields[len(s.fields)-1]
}

// looksLikeMap reports whether the keys so far seem to be data, and not the
// names of a record's fields: they are many, and their values are alike.
func (s *shape) looksLikeMap() bool {
	var all kinds
	for _, f := range s.fields {
		all |= f.kinds
	}
	n := len(s.fields)
	return n >= 10 && all == objectKind || n >= 40 && !all.areSeveral() || n >= 200
}

// becomeMap describes the values of all the fields together.
func (s *shape) becomeMap() {
	for _, f := range s.fields {
		if len(s.mapKeys) < 3 {
			s.mapKeys = append(s.mapKeys, displayed(f.key, 30))
		}
		s.element().merge(f)
	}
	s.fields = nil
}

func (s *shape) merge(other *shape) {
	s.count, s.kinds = s.count+other.count, s.kinds|other.kinds
	s.values.merge(other.values)
	s.longestString = max(s.longestString, other.longestString)
	if other.measured {
		s.addLength(other.shortest)
		s.addLength(other.longest)
	}
	if other.elements != nil {
		s.element().merge(other.elements)
	}
	if s.mapKeys == nil && other.mapKeys != nil {
		s.mapKeys = other.mapKeys
		s.becomeMap()
	}
	for _, f := range other.fields {
		s.field([]byte(f.key), new(int)).merge(f) // other's shapes are dropped, so the total does not grow
	}
}
