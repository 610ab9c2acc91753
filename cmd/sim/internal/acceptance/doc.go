// Package acceptance tries the sim binary on programs that take minutes to build:
// the example operator, Cluster API's manager, and an operator on older libraries.
// `make test-programs` runs it.
package acceptance
