package module

// access is what a function of the engine learns about the files that it names.
type access int

const (
	readsContent access = iota
	readsPresence
	readsNames
)

var fileFunctions = map[string]access{
	"file": readsContent, "filebase64": readsContent, "templatefile": readsContent,
	"filemd5": readsContent, "filesha1": readsContent, "filesha256": readsContent, "filesha512": readsContent,
	"filebase64sha256": readsContent, "filebase64sha512": readsContent,
	"fileexists": readsPresence,
	"fileset":    readsNames,
}
