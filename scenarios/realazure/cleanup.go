package realazure

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
)

// The tags on a run's groups. A later sim has to recognise them.
const (
	runTag     = "azsim-run"     // the ID that the group's name ends in
	ownerTag   = "azsim-owner"   // a hash of the host's name, a colon, and the process ID
	expiresTag = "azsim-expires" // when the run reaches its time limit
)

const (
	cleanupTime     = 45 * time.Minute
	cleanupAttempts = 3
)

func runTags(runID string, expires time.Time) [][2]string {
	return [][2]string{
		{runTag, runID},
		{ownerTag, fmt.Sprintf("%s:%d", thisHost(), os.Getpid())},
		{expiresTag, expires.UTC().Format(time.RFC3339)},
	}
}

func thisHost() string {
	name, _ := os.Hostname()
	// Containers may share a host name and still number their processes apart.
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(name+namespace)))
}

// A Group is a resource group that a run created, or that AKS created for it.
type Group struct {
	// Name ends in "-azsim-" and the RunID.
	Name, Location, RunID string
	// Abandoned says that the run has certainly ended.
	Abandoned bool
	// State says how that is known, or why it is not, for a person to read.
	State string

	// outlived is the group, in lower case, of the cluster that this node group has outlived.
	outlived string
}

// Groups lists the groups of all runs, such as those that a killed one left. To count, a
// group must have a run's tag and also a name that ends in that run's ID: tags get copied.
// An AKS node group has no such tag, and counts once its cluster's group has gone.
func (s *Subscription) Groups(ctx context.Context) ([]Group, error) {
	if err := s.logIn(ctx); err != nil {
		return nil, err
	}
	var all []*armresources.ResourceGroup
	exists := map[string]bool{}
	for pager := s.groups.NewListPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, describe(ctx, "cannot list the resource groups of subscription "+s.config.Subscription, err)
		}
		for _, found := range page.Value {
			all, exists[strings.ToLower(text(found.Name))] = append(all, found), true
		}
	}
	var groups []Group
	for _, found := range all {
		group := Group{Name: text(found.Name), Location: text(found.Location), RunID: runOf(text(found.Name))}
		switch manager := groupInID.FindStringSubmatch(strings.ToLower(text(found.ManagedBy))); {
		case group.RunID == "":
		case text(found.ManagedBy) == "" && text(found.Tags[runTag]) == group.RunID:
			group.Abandoned, group.State = ownerState(text(found.Tags[ownerTag]), text(found.Tags[expiresTag]))
			groups = append(groups, group)
		case manager != nil && runOf(manager[1]) == group.RunID && !exists[manager[1]]:
			group.Abandoned, group.State, group.outlived = true, "its cluster has gone", manager[1]
			groups = append(groups, group)
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	return groups, nil
}

// runOf returns the ID of the run that a group's name ends in, if it ends in one.
func runOf(group string) string {
	group = strings.ToLower(group)
	if i := strings.LastIndex(group, suffixMark); i >= 0 {
		return group[i+len(suffixMark):]
	}
	return ""
}

func text(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}

func ownerState(owner, expires string) (abandoned bool, state string) {
	if limit, err := time.Parse(time.RFC3339, expires); err == nil && time.Now().After(limit) {
		return true, "past its time limit"
	}
	host, process, _ := strings.Cut(owner, ":")
	pid, err := strconv.Atoi(process)
	switch {
	case host != thisHost() || err != nil || pid <= 0:
		return false, "started on another machine, and may run until " + expires
	case isRunning(pid):
		return false, fmt.Sprintf("in use by process %d", pid)
	default:
		return true, "its process has ended"
	}
}

func isRunning(pid int) bool {
	// A killed process still answers until its parent has waited for it.
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	process, err := os.FindProcess(pid)
	return err == nil && !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// Delete deletes groups that [Subscription.Groups] returned, with all that they hold,
// and waits until they are gone. The error names each that is not, with what it still holds.
func (s *Subscription) Delete(ctx context.Context, groups ...Group) error {
	var names []string
	for _, group := range groups {
		if group.RunID == "" || runOf(group.Name) != group.RunID {
			return fmt.Errorf("nothing was deleted: %q is not the group of a run", group.Name)
		}
		names = append(names, group.Name)
	}
	return s.deleteAll(ctx, names)
}

// deleteAll deletes groups, and then any node group that has outlived a cluster in one of them.
func (s *Subscription) deleteAll(ctx context.Context, groups []string) error {
	err := s.deleteSideBySide(ctx, groups)
	remaining, listErr := s.Groups(ctx)
	var nodeGroups []string
	for _, group := range remaining {
		if slices.ContainsFunc(groups, func(name string) bool { return strings.EqualFold(name, group.outlived) }) {
			nodeGroups = append(nodeGroups, group.Name)
		}
	}
	return errors.Join(err, listErr, s.deleteSideBySide(ctx, nodeGroups))
}

func (s *Subscription) deleteSideBySide(ctx context.Context, groups []string) error {
	failures := make([]error, len(groups))
	var deletions sync.WaitGroup
	for i, group := range groups {
		deletions.Go(func() {
			if err := s.deleteGroup(ctx, group); err != nil {
				failures[i] = fmt.Errorf("%w%s", err, s.contents(ctx, group))
			}
		})
	}
	deletions.Wait()
	for i, group := range groups {
		if failures[i] == nil {
			_, _ = fmt.Fprintf(s.config.Progress, "Resource group %s is gone.\n", group)
		}
	}
	return errors.Join(failures...)
}

func (s *Subscription) deleteGroup(ctx context.Context, group string) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupTime)
	defer cancel()
	for attempt := 1; ; attempt++ {
		poller, err := s.groups.BeginDelete(ctx, group, nil)
		if err == nil {
			_, err = poller.PollUntilDone(ctx, &runtime.PollUntilDoneOptions{Frequency: 2 * time.Second})
		}
		// Only the group's absence counts, and that is so even after an error.
		exists, lookErr := s.groups.CheckExistence(ctx, group, nil)
		if lookErr == nil && !exists.Success {
			return nil
		}
		if err == nil {
			err = cmp.Or(lookErr, errors.New("its deletion succeeded, but it is still there"))
		}
		if attempt == cleanupAttempts || hasStatus(err, http.StatusForbidden) || ctx.Err() != nil {
			return describe(ctx, "could not delete resource group "+group, err)
		}
		select { // a deletion fails while an operation in the group is finishing
		case <-time.After(time.Duration(attempt*attempt) * 2 * time.Second):
		case <-ctx.Done():
		}
	}
}

// contents lists what a group holds, as far as it can be read.
func (s *Subscription) contents(ctx context.Context, group string) string {
	page, err := s.resources.NewListByResourceGroupPager(group, nil).NextPage(ctx)
	if err != nil {
		return ""
	}
	var lines strings.Builder
	for _, resource := range page.Value {
		lines.WriteString("\n  it still holds " + text(resource.Type) + "/" + text(resource.Name))
	}
	return lines.String()
}
