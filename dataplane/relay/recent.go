package relay

// MaxRemembered is how many tasks, unanswered rounds of input and cancelled ids a
// connection is sure to remember, of each.
const MaxRemembered = 4096

// recent is a map that forgets its oldest entries, a generation at a time.
type recent[K comparable, V any] struct{ young, old map[K]V }

func (r *recent[K, V]) put(key K, value V) {
	if r.young == nil || len(r.young) == MaxRemembered {
		r.young, r.old = map[K]V{}, r.young
	}
	r.young[key] = value
}

func (r *recent[K, V]) get(key K) (value V, found bool) {
	if value, found = r.young[key]; !found {
		value, found = r.old[key]
	}
	return value, found
}

func (r *recent[K, V]) take(key K) (V, bool) {
	value, found := r.get(key)
	delete(r.young, key)
	delete(r.old, key)
	return value, found
}
