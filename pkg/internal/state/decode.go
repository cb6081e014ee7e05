package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"terraform-resource/pkg/internal/jsonscan"
	"terraform-resource/pkg/internal/secret"
)

// Why a state cannot be decoded. None of them quotes its content.
var (
	ErrEmpty     = errors.New("the state is empty")
	ErrEncrypted = errors.New("the state is encrypted")
	ErrFormat    = errors.New("the state is not in format 4")
	ErrDamaged   = errors.New("the state is cut short or not valid")
)

// HeadSize is how much of a state serves for Head. It covers the first fields many times over, and all of a blank state.
const HeadSize = 4 << 10

// Decode reads a format-4 state, and stops as soon as it has what depth asks
// for. What follows the state is ignored: engines print warnings there.
func Decode(r io.Reader, depth Depth) (*Snapshot, error) {
	if depth == Head {
		return decodeHead(r)
	}
	return newDecoder(r).decode(depth)
}

// decodeHead also finds out whether the state is blank. Creating a workspace
// writes serial 0 or 1, and so can the first apply, so the content has to tell.
func decodeHead(r io.Reader) (*Snapshot, error) {
	var start bytes.Buffer
	head, err := newDecoder(io.TeeReader(r, &start)).decode(Head)
	if err != nil || head.Serial > 1 {
		return head, err
	}
	// A state that does not end within the limit is not blank.
	whole, _ := newDecoder(io.LimitReader(io.MultiReader(&start, r), HeadSize)).decode(Whole)
	head.Blank = whole != nil && len(whole.Outputs) == 0 && len(whole.Resources) == 0
	return head, nil
}

// Verify is Decode for a state that will be handed on. Whatever the depth, it
// reads to the end, and refuses a state that is damaged anywhere or has text after it.
func Verify(r io.Reader, depth Depth) (*Snapshot, error) {
	d := newDecoder(r)
	snapshot, err := d.decode(Whole)
	if err != nil {
		return nil, err
	}
	if _, err := d.json.Token(); !errors.Is(err, io.EOF) {
		return nil, ErrDamaged
	}
	if depth != Whole {
		snapshot.Resources, snapshot.sensitiveAttributes = nil, nil
	}
	return snapshot, nil
}

func newDecoder(r io.Reader) *decoder {
	d := &decoder{seen: map[string]bool{}, providers: map[string]Provider{}}
	d.readFrom(r)
	return d
}

func (d *decoder) decode(depth Depth) (*Snapshot, error) {
	token, err := d.json.Token()
	if errors.Is(err, io.EOF) {
		return nil, ErrEmpty
	}
	if token != json.Delim('{') {
		return nil, ErrDamaged
	}
	for d.json.More() {
		if err := d.field(); errors.Is(err, ErrFormat) || errors.Is(err, ErrEncrypted) {
			return nil, err
		} else if err != nil {
			return nil, ErrDamaged
		}
		head := d.seen["version"] && d.seen["terraform_version"] && d.seen["serial"] && d.seen["lineage"]
		if head && (depth == Head || depth == Outputs && d.seen["outputs"]) {
			return &d.snapshot, nil
		}
	}
	if _, err := d.json.Token(); err != nil || !d.seen["version"] {
		return nil, ErrDamaged
	}
	return &d.snapshot, nil
}

type decoder struct {
	source   io.Reader
	json     *json.Decoder
	seen     map[string]bool
	snapshot Snapshot
	// providers has each address that was parsed, since thousands of resources share a few.
	providers map[string]Provider
}

func (d *decoder) readFrom(source io.Reader) {
	d.source, d.json = source, json.NewDecoder(source)
	d.json.UseNumber()
}

// skipped stands for a value that is not kept.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

func (d *decoder) field() error {
	token, err := d.json.Token()
	if err != nil {
		return err
	}
	name, _ := token.(string)
	d.seen[name] = true
	switch name {
	case "version":
		var format int
		if err := d.json.Decode(&format); err != nil || format == 4 {
			return err
		}
		return ErrFormat
	case "encrypted_data", "encryption_version":
		return ErrEncrypted
	case "terraform_version":
		return d.json.Decode(&d.snapshot.EngineVersion)
	case "serial":
		return d.json.Decode(&d.snapshot.Serial)
	case "lineage":
		return d.json.Decode(&d.snapshot.Lineage)
	case "outputs":
		return d.outputs()
	case "resources":
		return d.resources()
	}
	return d.json.Decode(&skipped{})
}

// outputs hands the input to a scanner for a while, since a json.Decoder would hold a large value several times over.
func (d *decoder) outputs() error {
	token, err := d.json.Token()
	switch {
	case err != nil, token == nil:
		return err
	case token != json.Delim('{'):
		return ErrDamaged
	}
	scanner := jsonscan.New(io.MultiReader(strings.NewReader("{"), d.json.Buffered(), d.source))
	scanner.KeepLongStrings = true
	d.snapshot.Outputs = map[string]Output{}
	err = scanner.Object(func(name string) (err error) {
		d.snapshot.Outputs[name], err = readOutput(scanner)
		return err
	})

	// A new json.Decoder takes over. It must first be led to the same place: after a member of an object.
	d.readFrom(io.MultiReader(strings.NewReader(`{"outputs":{}`), scanner.Rest()))
	for range 4 {
		_, _ = d.json.Token() // they are our own
	}
	return err
}

// each calls item for every element of an array, or after every name in an
// object. A null has none.
func (d *decoder) each(open json.Delim, item func(name string) error) error {
	if token, err := d.json.Token(); err != nil || token == nil {
		return err
	} else if token != open {
		return ErrDamaged
	}
	for d.json.More() {
		var name string
		if open == '{' {
			token, err := d.json.Token()
			if err != nil {
				return err
			}
			name, _ = token.(string)
		}
		if err := item(name); err != nil {
			return err
		}
	}
	_, err := d.json.Token()
	return err
}

// resources decodes one instance at a time, so memory follows the largest one.
func (d *decoder) resources() error {
	return d.each('[', func(string) error {
		var stored storedResource
		fields := map[string]*string{"module": &stored.Module, "mode": &stored.Mode, "type": &stored.Type, "name": &stored.Name, "provider": &stored.Provider}
		err := d.each('{', func(name string) error {
			if field, known := fields[name]; known {
				return d.json.Decode(field)
			} else if name != "instances" {
				return d.json.Decode(&skipped{})
			}
			return d.each('[', func(string) error {
				stored.Instances = append(stored.Instances, storedInstance{})
				return d.json.Decode(&stored.Instances[len(stored.Instances)-1])
			})
		})
		if err != nil {
			return err
		}
		resource, err := d.resource(stored)
		d.snapshot.Resources = append(d.snapshot.Resources, resource)
		return err
	})
}

// verbatim is a value of any type, whose numbers keep all their digits.
type verbatim struct{ value any }

func (v *verbatim) UnmarshalJSON(text []byte) error {
	v.value = secret.Decode(string(text))
	return nil
}

type storedResource struct {
	Module, Mode, Type, Name, Provider string
	Instances                          []storedInstance
}

type storedInstance struct {
	IndexKey verbatim `json:"index_key"`
	Deposed  string
	Status   string
	// OpenTofu names the provider here when its block has for_each.
	Provider   string
	Attributes struct{ ID verbatim }
	Flat       struct{ ID verbatim } `json:"attributes_flat"`
	// SensitivePaths lead to the attributes that the engine hides, whose values become secrets.
	SensitivePaths [][]pathStep `json:"sensitive_attributes"`
	secrets        []string
}

func (d *decoder) resource(s storedResource) (Resource, error) {
	resource := Resource{Address: s.Type + "." + s.Name, Type: s.Type, Managed: s.Mode != "data"}
	if !resource.Managed {
		resource.Address = "data." + resource.Address
	}
	if strings.Contains(s.Module, `"`) { // engines have spelt keys in several ways
		normal, _ := NormalAddress(s.Module) // one that cannot be parsed is the engine's to refuse
		s.Module = cmp.Or(normal, s.Module)
	}
	if s.Module != "" {
		resource.Address = s.Module + "." + resource.Address
	}
	for _, stored := range s.Instances {
		instance := Instance{Address: resource.Address, Deposed: stored.Deposed, Tainted: stored.Status == "tainted"}
		if stored.IndexKey.value != nil {
			instance.Address += indexStep(stored.IndexKey.value)
		}
		for _, id := range []any{stored.Attributes.ID.value, stored.Flat.ID.value} {
			if id != nil {
				instance.ID = Text(id)
			}
		}
		if s.Provider == "" {
			s.Provider = stored.Provider
		}
		resource.Instances = append(resource.Instances, instance)
		d.snapshot.sensitiveAttributes = append(d.snapshot.sensitiveAttributes, stored.secrets...)
	}
	if _, parsed := d.providers[s.Provider]; !parsed {
		provider, err := parseProviderConfig(s.Provider)
		if err != nil {
			return resource, err
		}
		d.providers[s.Provider] = provider
	}
	resource.Provider = d.providers[s.Provider]
	return resource, nil
}
