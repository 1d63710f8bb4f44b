package contract

// JudgeQuery selects the namespace whose judges are compared with people.
type JudgeQuery struct {
	Namespace string `form:"namespace"`
}

// Validate returns the first problem with the query.
func (q JudgeQuery) Validate() error { return checkOptional("namespace", q.Namespace) }

// Judges answers a JudgeQuery.
type Judges struct {
	// Judges is in order of name, and holds only those that can be compared.
	Judges []Agreement `json:"judges"`
	// Partial says that there are older outcomes than those that were read.
	Partial bool `json:"partial"`
}

// Agreement counts a judge's verdicts on jobs that a person rated too.
type Agreement struct {
	Judge    string `json:"judge"`
	Compared int    `json:"compared"`
	Agreed   int    `json:"agreed"`
	// TooLenient counts the work that only the judge passed, and TooStrict the
	// work that only the person passed.
	TooLenient int `json:"too_lenient"`
	TooStrict  int `json:"too_strict"`
}
