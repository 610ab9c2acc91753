// Package docscheck holds only tests: that the manual's links lead somewhere,
// and that the README lists every page.
package docscheck
