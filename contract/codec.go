package contract

import (
	"fmt"
	"reflect"
)

// The codec is the one way between Go values and trees. Encoding marks every secret field, so a secret is
// marked at each crossing whatever was known of it before.

func encode[T any](value T) tree { return encodeValue(reflect.ValueOf(&value).Elem()) }

func encodeValue(v reflect.Value) tree {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return encodeValue(v.Elem())
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Float64:
		return v.Float()
	case reflect.Slice:
		list := make([]tree, v.Len())
		for i := range list {
			list[i] = encodeValue(v.Index(i))
		}
		return list
	case reflect.Map:
		object := make(map[string]tree, v.Len())
		for key, item := range v.Seq2() {
			object[key.String()] = encodeValue(item)
		}
		return object
	case reflect.Struct:
		properties := typeOf(v.Type()).Properties
		object := make(map[string]tree, len(properties))
		for i := range properties {
			p := &properties[i]
			if field := v.FieldByIndex(p.index); !p.omitZero || !field.IsZero() {
				object[p.Name] = secretIf(p.Secret, encodeValue(field))
			}
		}
		return object
	}
	return float64(v.Int())
}

// decoding records what a Go value cannot say about the tree that it came from.
type decoding struct {
	// unknown says that some part was unknown, and was left zero.
	unknown bool
	// secret says that there was a secret outside the fields declared secret, so the codec would not mark it again.
	secret bool
}

func decode[T any](t tree) (value T, found decoding, err error) {
	err = found.into(reflect.ValueOf(&value).Elem(), t, false)
	return value, found, err
}

func (d *decoding) into(v reflect.Value, t tree, declaredSecret bool) error {
	t, secret := reveal(t)
	d.secret = d.secret || secret && !declaredSecret
	if isUnknown(t) {
		d.unknown = true
		return nil
	}
	if t == nil {
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch t := t.(type) {
	case string:
		if v.Kind() == reflect.String {
			v.SetString(t)
			return nil
		}
	case bool:
		if v.Kind() == reflect.Bool {
			v.SetBool(t)
			return nil
		}
	case float64:
		if v.CanInt() || v.CanFloat() {
			v.Set(reflect.ValueOf(t).Convert(v.Type()))
			return nil
		}
	case []tree:
		if v.Kind() == reflect.Slice {
			return d.intoSlice(v, t, declaredSecret)
		}
	case map[string]tree:
		switch v.Kind() {
		case reflect.Map:
			return d.intoMap(v, t, declaredSecret)
		case reflect.Struct:
			return d.intoStruct(v, t, declaredSecret)
		}
	}
	return fmt.Errorf("expected %s, got %s", typeOf(v.Type()).Kind.phrase(), kindOf(t).phrase())
}

func (d *decoding) intoSlice(v reflect.Value, list []tree, declaredSecret bool) error {
	v.Set(reflect.MakeSlice(v.Type(), len(list), len(list)))
	for i, item := range list {
		if err := d.into(v.Index(i), item, declaredSecret); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func (d *decoding) intoMap(v reflect.Value, object map[string]tree, declaredSecret bool) error {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(object)))
	for key, item := range object {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.into(value, item, declaredSecret); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), value)
	}
	return nil
}

func (d *decoding) intoStruct(v reflect.Value, object map[string]tree, declaredSecret bool) error {
	properties := typeOf(v.Type()).Properties
	for i := range properties {
		p := &properties[i]
		if err := d.into(v.FieldByIndex(p.index), object[p.Name], declaredSecret || p.Secret); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return nil
}

func kindOf(t tree) Kind {
	switch t.(type) {
	case string:
		return KindString
	case bool:
		return KindBoolean
	case float64:
		return KindNumber
	case []tree:
		return KindList
	}
	return KindObject
}

func (k Kind) phrase() string {
	switch k {
	case KindString:
		return "text"
	case KindBoolean:
		return "true or false"
	case KindInteger:
		return "a whole number"
	case KindObject:
		return "a map"
	}
	return "a " + string(k)
}
