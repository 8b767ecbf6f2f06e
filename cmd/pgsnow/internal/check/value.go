package check

// A value is what a column, a parameter or an expression holds. Two values are linked when
// they meet: a query compares them, assigns one to the other, or passes one on as the other.
// Nil is a value of no interest, such as a constant or a count.
type value struct {
	links  []*value
	column *column // if it is a column's
	narrow bool    // its type cannot hold a key

	// spread sets these.
	nearest *column // the column that it meets most directly
	origin  *column // where the search that reached it began
}

// meet links the values with each other, and returns a value that stands for any of them.
func meet(values ...*value) *value {
	var hub *value
	for _, v := range values {
		if v == nil {
			continue
		}
		if hub == nil {
			hub = &value{narrow: true}
		}
		hub.narrow = hub.narrow && v.narrow
		hub.link(v)
	}
	return hub
}

func (v *value) link(other *value) {
	if v != nil && other != nil {
		v.links, other.links = append(v.links, other), append(other.links, v)
	}
}

// spread marks each value that is linked to one of the columns, however indirectly, unless an
// earlier call has marked it. A column's value is the same in every query, so a bigint column
// that one query fills with a key counts as holding it in all the others.
func spread(columns []*column) {
	var queue []*value
	for _, c := range columns {
		if v := &c.values; v.origin == nil {
			v.nearest, v.origin, queue = c, c, append(queue, v)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, v := range from.links {
			if v.origin != nil {
				continue
			}
			v.nearest, v.origin, queue = from.nearest, from.origin, append(queue, v)
			if v.column != nil {
				v.nearest = v.column
			}
		}
	}
}
