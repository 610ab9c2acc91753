package doc

import "bytes"

// Member returns the value of a member whose name may have dots in it, and whether there is one.
func (o Object) Member(name string) (any, bool) {
	value, found := o[o.key(name)]
	return value, found
}

// Encode returns the JSON of any value that an [Object] can hold.
func Encode(value any) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(Object{"": value}.JSON(), []byte(`{"":`)), []byte("}"))
}
