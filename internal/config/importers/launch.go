package importers

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// launch is one server as it is started.
type launch struct {
	program *program
	args    []arg
	// release is the tag of the program's own image, or the version that the text installs.
	release  string
	role     model.Role
	replicas int
}

// deployment is what a --launch value starts.
type deployment struct {
	launches []launch
	router   string // Dynamo's --router-mode
	notices  []string
	dir      string // of the file that it was read from
}

// readDeployment reads a command line, a script, a list of arguments or a manifest, or a file with one of them.
// It only splits text into words: nothing is run, and the environment is not read.
func readDeployment(lineOrFile string) (*deployment, error) {
	d := &deployment{}
	if isFile(lineOrFile) {
		d.dir = filepath.Dir(lineOrFile)
		return d, textfile.Parse(lineOrFile, d.read)
	}
	if regexp.MustCompile(`^[\w./~][\w./\\~-]*\.(txt|sh|ya?ml|json)$`).MatchString(lineOrFile) {
		return nil, fmt.Errorf("%.200s: no such file; check the path, or paste the command line in quotes", lineOrFile)
	}
	return d, d.read(lineOrFile)
}

func (d *deployment) read(text string) error {
	text = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ",
		"\r\n", "\n", " —", " --", " –", " --").Replace(text)
	manifestErr := d.readManifest(text)
	if len(d.launches) == 0 {
		if err := d.readScript(text, container{replicas: 1, variables: map[string]string{}}); err != nil {
			return cmp.Or(manifestErr, err)
		}
	}
	d.findReleases(text)
	switch end := strings.TrimSpace(text); {
	case len(d.launches) == 0 && manifestErr != nil:
		return manifestErr
	case len(d.launches) == 0:
		return errors.New("found no vLLM, SGLang, trtllm-serve or Dynamo server: paste its line whole and in quotes, " +
			"as in --launch 'vllm serve MODEL --max-num-seqs 64'")
	case strings.HasSuffix(end, `\`), strings.HasSuffix(end, "..."), strings.HasSuffix(end, "…"):
		d.notices = append(d.notices, "the line looks cut short, so flags may be missing")
	}
	return nil
}

// findReleases gives the servers whose container tells no release the one that the text installs or builds on.
func (d *deployment) findReleases(text string) {
	for p, pattern := range map[*program]string{
		&vllm:   `(?m)^[^#\n]*?(?:\bvllm(?:\[[\w,]+\])?==|FROM +\S*vllm-openai[\w-]*:)([\w.+-]+)`,
		&sglang: `(?m)^[^#\n]*?(?:\bsglang(?:\[[\w,]+\])?==|lmsysorg/sglang:)([\w.+-]+)`,
	} {
		found := regexp.MustCompile(pattern).FindStringSubmatch(text)
		for i := range d.launches {
			if l := &d.launches[i]; found != nil && l.program == p {
				l.release = cmp.Or(l.release, found[1])
			}
		}
	}
}

// container is what surrounds a command.
type container struct {
	image     string
	role      model.Role
	replicas  int
	variables map[string]string
	// argsOnly says that the words are a list of arguments, without a command.
	argsOnly   bool
	scriptArgs []string
	depth      int // of shells within shells
}

// readCommand adds the server that a command starts, if it starts one.
func (d *deployment) readCommand(words []string, c container) error {
	words = c.expandAll(words)
	if listed("echo printf pkill pgrep grep", first(words)) { // they only mention a server
		return nil
	}
	image := regexp.MustCompile(`^(\w[\w.:-]*/)+vllm[\w-]*([:@][\w.:-]+)?$|^vllm[\w-]*:[\w.-]+$`)
	imageAt := slices.IndexFunc(words, image.MatchString)
	if !slices.Contains(words[:max(imageAt, 0)], "run") { // of docker or podman
		imageAt = -1
	} else {
		c.image = words[imageAt]
	}
	for i, w := range words {
		if p, rest := programAt(words, i); p != nil {
			return d.add(p, readWords(p, rest), c)
		}
		if w == "dynamo.frontend" {
			d.router = valueOf(readWords(&vllm, words[i+1:]), "router_mode")
			return nil
		}
		if c.depth < 4 && strings.ContainsAny(w, " \n") && mentionsServer(w) { // as in bash -c "vllm serve ..."
			if c.depth++; i+2 < len(words) { // the word after the script is its name, and the rest are "$@"
				c.scriptArgs = words[i+2:]
			}
			return d.readScript(w, c)
		}
	}
	// Otherwise the image starts the server, or these are its arguments alone.
	words = words[imageAt+1:]
	isVLLMImage := image.MatchString(c.image)
	opensAsArgs := isFlag(first(words)) || (c.argsOnly || isVLLMImage && c.depth == 0) && looksLikeModel(first(words))
	if imageAt >= 0 || opensAsArgs && (isVLLMImage || len(d.launches) == 0) {
		if p := guessProgram(readWords(&vllm, words)); c.image == "" || isVLLMImage || p != &vllm {
			return d.add(p, readWords(p, words), c)
		}
	}
	return nil
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func (d *deployment) add(p *program, args []arg, c container) error {
	const mostServers = 1000
	if len(d.launches) == mostServers {
		return fmt.Errorf("it starts more than the limit of %d servers: give one of each kind", mostServers)
	}
	l := launch{program: p, role: c.role, replicas: c.replicas}
	// Other images that hold vLLM have version numbers of their own.
	if tag := regexp.MustCompile(`(?:^|/)vllm-openai[\w-]*:([\w.+-]+)|(?:^|/)vllm:(v0\.[\w.+-]+)`).FindStringSubmatch(c.image); tag != nil {
		l.release = tag[1] + tag[2]
	}
	var err error
	if l.args, err = d.withConfigFiles(p, args); err != nil {
		return err
	}
	if p == &vllm && c.variables["VLLM_USE_V1"] == "0" {
		l.args = append(l.args, arg{name: "v0_engine", value: "true"})
	}
	l.role = cmp.Or(roleOf(l.args), l.role)
	d.launches = append(d.launches, l)
	return nil
}

// roleOf returns the half of the work that a server's arguments give it, or "".
func roleOf(args []arg) model.Role {
	switch mode, transfer := valueOf(args, "disaggregation_mode"), valueOf(args, "kv_transfer_config"); {
	case mode == "prefill", valueOf(args, "is_prefill_worker") == "true", strings.Contains(transfer, "kv_producer"):
		return model.PrefillRole
	case mode == "decode", valueOf(args, "is_decode_worker") == "true", strings.Contains(transfer, "kv_consumer"):
		return model.DecodeRole
	}
	return ""
}

// programAt returns the program whose name ends at words[i], and the words after it.
func programAt(words []string, i int) (*program, []string) {
	w, before, rest := path.Base(words[i]), "", words[i+1:]
	if i > 0 {
		before = path.Base(words[i-1])
	}
	switch {
	case w == "serve" && before == "sglang", w == "sglang.launch_server", w == "dynamo.sglang", w == "sglang_router.launch_server":
		return &sglang, rest
	case w == "serve" && (i == 0 || strings.Contains(before, "vllm")), w == "dynamo.vllm",
		strings.HasPrefix(w, "vllm.entrypoints.") && strings.HasSuffix(w, "api_server"):
		return &vllm, rest
	case w == "trtllm-serve" && first(rest) == "serve":
		return &trtllm, rest[1:]
	case w == "trtllm-serve" && !strings.HasPrefix(first(rest), "disaggregated"), w == "dynamo.trtllm":
		return &trtllm, rest
	}
	return nil, nil
}

func mentionsServer(text string) bool {
	words := strings.Fields(text)
	for i, w := range words {
		if p, _ := programAt(words, i); p != nil && (i > 0 || w != "serve") || w == "dynamo.frontend" {
			return true
		}
	}
	return false
}

// guessProgram tells whose arguments these are, by the names that only one program has.
func guessProgram(args []arg) *program {
	for _, p := range []*program{&trtllm, &sglang} {
		if slices.ContainsFunc(args, func(a arg) bool { return slices.Contains(strings.Fields(p.marks), strings.Split(a.name, ".")[0]) }) {
			return p
		}
	}
	return &vllm
}
