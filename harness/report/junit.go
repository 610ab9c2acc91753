package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"

	"github.com/azsim/azsim/internal/format"
)

// Case is one test case of a JUnit report.
type Case struct {
	// Record names the case, and gives its verdict and time.
	Record
	// Detail is the text shown under a failure.
	Detail string
	// Error says why the run could not be finished, which is no verdict on it.
	Error string
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes one suite in the XML that CI systems read.
func JUnit(w io.Writer, name string, cases []Case) error {
	suite := junitSuite{Name: name, Tests: len(cases)}
	var seconds float64
	for _, c := range cases {
		entry := junitCase{Name: fmt.Sprintf("%s seed %d", c.Scenario, c.Seed), Class: name, Time: fmt.Sprintf("%.3f", c.WallSeconds)}
		switch {
		case c.Error != "":
			suite.Errors++
			entry.Error = &junitOutcome{Message: format.FirstLine(c.Error), Text: c.Error}
		case c.Violation != nil:
			suite.Failures++
			message := c.Violation.Message
			entry.Failure = &junitOutcome{Message: format.FirstLine(message), Type: c.Violation.Invariant, Text: cmp.Or(c.Detail, message)}
		case c.Skipped != "":
			suite.Skipped++
			entry.Skipped = &junitOutcome{Message: c.Skipped}
		}
		seconds += c.WallSeconds
		suite.Cases = append(suite.Cases, entry)
	}
	suite.Time = fmt.Sprintf("%.3f", seconds)

	document, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}
