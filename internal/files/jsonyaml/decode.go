package jsonyaml

import (
	"math"
	"reflect"
	"strings"
)

// maxDecodedBytes bounds what Decode takes, since Go values can be a hundred
// times the size of their text.
const maxDecodedBytes = 4 << 20

// Decode fills what target points to, going by json tags. Unlike encoding/json
// it refuses an unknown key with its line and the nearest known one.
func (v Value) Decode(target any) {
	if len(strings.TrimSpace(v.json.Raw)) > maxDecodedBytes {
		v.Failf("%s is over the limit of %d MiB; shorten it", v.name, maxDecodedBytes>>20)
		return
	}
	v.decode(reflect.ValueOf(target).Elem())
}

func (v Value) decode(out reflect.Value) {
	switch out.Kind() {
	case reflect.String:
		out.SetString(v.Text())
	case reflect.Bool:
		out.SetBool(v.Bool())
	case reflect.Int, reflect.Int64:
		out.SetInt(int64(v.Int(math.MinInt, math.MaxInt)))
	case reflect.Float64:
		out.SetFloat(v.Float(-math.MaxFloat64, math.MaxFloat64))
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		v.decode(out.Elem())
	case reflect.Slice:
		for item := range v.OneOrMore() {
			out.Set(reflect.Append(out, reflect.Zero(out.Type().Elem())))
			item.decode(out.Index(out.Len() - 1))
		}
	case reflect.Map:
		v.decodeMap(out)
	case reflect.Struct:
		v.decodeStruct(out)
	case reflect.Interface:
		v.decodeAny(out)
	default:
		panic("jsonyaml: cannot decode into " + out.Type().String())
	}
}

func (v Value) decodeMap(out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))
	for name, field := range v.Fields() {
		key, element := reflect.ValueOf(strings.Clone(name)), reflect.New(out.Type().Elem()).Elem()
		if out.MapIndex(key).IsValid() {
			field.Failf("%s is given twice; keep one", name)
		}
		if field.Given() {
			field.decode(element)
			out.SetMapIndex(key, element)
		}
	}
}

func (v Value) decodeStruct(out reflect.Value) {
	keys := make([]string, out.NumField())
	places := map[string]int{}
	for i := range keys {
		keys[i], _, _ = strings.Cut(out.Type().Field(i).Tag.Get("json"), ",")
		places[keys[i]] = i
	}
	for key, field := range v.Only(keys...) {
		field.decode(out.Field(places[key]))
	}
}

// decodeAny gives maps, lists and strings: a number keeps its spelling.
func (v Value) decodeAny(out reflect.Value) {
	kind := reflect.TypeFor[string]()
	if v.IsObject() {
		kind = reflect.TypeFor[map[string]any]()
	} else if v.IsList() {
		kind = reflect.TypeFor[[]any]()
	}
	value := reflect.New(kind).Elem()
	v.decode(value)
	out.Set(value)
}
