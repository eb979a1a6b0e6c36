package packed

import (
	"reflect"
	"slices"
	"sync"
)

// Value codes any tree of numbers, strings, arrays, slices, structs, pointers and interfaces, with the fields that are
// not exported, as those of a layer's note are not. It is slower than a list of fields. A map or a function must be nil.
func Value[T any](c *Codec, field *T) {
	v := reflect.ValueOf(field).Elem()
	c.allocated += int(v.Type().Size())
	c.value(v)
}

func (c *Codec) value(v reflect.Value) {
	if !v.CanSet() {
		v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			c.value(v.Field(i))
		}
	case kind == reflect.Array && v.Type().Elem().Kind() == reflect.Uint8:
		c.Bytes(v.Bytes())
	case kind == reflect.Array:
		c.elements(v)
	case kind == reflect.Bool:
		c.Flags((*bool)(v.Addr().UnsafePointer()))
	case kind == reflect.String:
		text(c, (*string)(v.Addr().UnsafePointer()))
		c.allocated += v.Len()
	case v.CanInt():
		n := v.Int()
		if Number(c, &n); c.Reading() {
			v.SetInt(n)
		}
	case v.CanUint():
		n := v.Uint()
		if Number(c, &n); c.Reading() {
			v.SetUint(n)
		}
	case v.CanFloat():
		n := v.Float()
		if float(c, &n); c.Reading() {
			v.SetFloat(n)
		}
	default:
		set := !v.IsNil()
		if c.Flags(&set); set {
			c.referred(v)
		}
	}
}

func (c *Codec) elements(v reflect.Value) {
	for i := range v.Len() {
		c.value(v.Index(i))
	}
}

// referred codes what a slice, a pointer or an interface that is not nil refers to.
func (c *Codec) referred(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		size := v.Len()
		if Number(c, &size); c.Reading() {
			v.Set(reflect.MakeSlice(v.Type(), size, size))
		}
		c.allocated += size * int(v.Type().Elem().Size())
		c.elements(v)
	case reflect.Pointer:
		if c.Reading() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		c.allocated += int(v.Type().Elem().Size())
		c.value(v.Elem())
	case reflect.Interface:
		held := reflect.New(c.heldType(v)).Elem()
		if !c.Reading() {
			held.Set(v.Elem())
		}
		if c.value(held); c.Reading() {
			v.Set(held)
		}
	default:
		panic("packed: cannot code a " + v.Type().String())
	}
}

// heldTypes numbers the types that this process has found in interfaces.
var heldTypes struct {
	sync.Mutex
	list []reflect.Type
}

// heldType codes the type of what an interface holds, and returns it.
func (c *Codec) heldType(v reflect.Value) reflect.Type {
	heldTypes.Lock()
	defer heldTypes.Unlock()
	var n int
	if !c.Reading() {
		if n = slices.Index(heldTypes.list, v.Elem().Type()); n < 0 {
			n, heldTypes.list = len(heldTypes.list), append(heldTypes.list, v.Elem().Type())
		}
	}
	Number(c, &n)
	return heldTypes.list[n]
}
