package dataset

// Parse is [Read] for the contents of a file.
func Parse(raw []byte) ([]Task, error) {
	file, err := parseFile(raw)
	return file.Tasks, err
}
