package bigipsim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	draftsFolder = "Drafts"

	statusDraft     = "draft"
	statusPublished = "published"
	statusLegacy    = "legacy"
)

type policyRule struct {
	name, description   string
	ordinal             int
	conditions, actions []clause
}

func (t *tx) preparePolicy(o, old *object, body props, reset bool) error {
	status, err := t.policyStatus(o, old, body)
	if err != nil {
		return err
	}
	o.props["status"] = quote(status)
	strategy := fullPath(common, "", o.text("strategy"))
	if !slices.Contains([]string{"/Common/first-match", "/Common/best-match", "/Common/all-match"}, strategy) {
		return notFound("policy strategy", strategy).withStatus(http.StatusBadRequest)
	}
	o.props["strategy"] = quote(strategy)
	items, given, err := subcollection(body, "rules")
	if err != nil {
		return err
	}
	if !given && old != nil && (!reset || body.has("rulesReference")) {
		o.rules = old.rules
	}
	names := map[string]bool{}
	for _, item := range items {
		rule, err := t.readRule(o, item)
		if err != nil {
			return err
		}
		if names[rule.name] {
			return refuse("01020066", "The requested policy rule (%s %s) already exists in partition %s.", o.path, rule.name, o.partition)
		}
		names[rule.name], o.rules = true, append(o.rules, rule)
	}
	if given {
		slices.SortFunc(o.rules, func(a, b policyRule) int { return cmp.Or(a.ordinal-b.ordinal, strings.Compare(a.name, b.name)) })
	}
	t.holdPools(o)
	return t.settleAspects(o)
}

func (t *tx) policyStatus(o, old *object, body props) (string, error) {
	legacy, err := decode[bool](body, "legacy")
	switch {
	case err != nil:
		return "", err
	case o.subPath == draftsFolder && legacy:
		return "", invalid("a draft cannot be a legacy policy")
	case o.subPath == draftsFolder:
		if published := t.get(publishedKey(o)); old == nil && published != nil {
			return "", refuse("01070734", "Configuration error: Can't create draft policy (%s): a published policy (%s) exists.", o.path, published.path)
		}
		return statusDraft, nil
	case old == nil && (!legacy || t.quirks.NoLegacyPolicies && t.user != console), old != nil && old.text("status") == statusPublished:
		return "", refuse("01071abb", "Cannot create/modify published policy '%s' directly, try specifying a draft folder like '/%s/Drafts/%s'.",
			o.path, o.partition, o.name)
	case old != nil && body.has("legacy") && !t.quirks.LegacyFlagOnUpdate:
		return "", invalid(`"legacy" may not be specified in the context of the "modify" command`)
	}
	return statusLegacy, nil
}

func publishedKey(draft *object) key {
	return policyKind.key(fullPath(draft.partition, "", draft.name))
}

func (t *tx) readRule(policy *object, item props) (rule policyRule, err error) {
	rule.name, rule.description = item.text("name"), item.text("description")
	if !validName.MatchString(rule.name) || len(rule.name) > 255 {
		return rule, refuse("01070088", "The requested object name (%s) is invalid.", rule.name)
	}
	for name := range item {
		known := slices.Contains([]string{"ordinal", "description", "conditions", "actions"}, name) || slices.Contains(identityFields, name)
		if !known && !strings.HasSuffix(name, "Reference") && !t.quirks.IgnoreUnknownFields {
			return rule, invalid("%q unknown property", name)
		}
	}
	if rule.ordinal, err = decode[int](item, "ordinal"); err != nil {
		return rule, err
	}
	if rule.conditions, err = t.readClauses(&conditionGrammar, item); err != nil {
		return rule, err
	}
	if rule.actions, err = t.readClauses(&actionGrammar, item); err != nil {
		return rule, err
	}
	for i := range rule.conditions {
		if problem := checkCondition(&rule.conditions[i]); problem != "" {
			return rule, refuse("01071706", "Policy '%s', rule '%s'; %s.", policy.path, rule.name, problem)
		}
	}
	for i := range rule.actions {
		if problem := checkAction(&rule.actions[i]); problem != "" {
			return rule, refuse("0107186c", "Policy '%s', rule '%s'; %s.", policy.path, rule.name, problem)
		}
		if err := t.resolveAction(policy, &rule.actions[i]); err != nil {
			return rule, err
		}
	}
	return rule, nil
}

func (t *tx) resolveAction(policy *object, action *clause) error {
	switch code := action.numbers["code"]; {
	case code == 0, t.quirks.RedirectTakesCode && action.is("redirect") && code >= 301 && code <= 308:
	case t.quirks.RedirectCodeDropped:
		delete(action.numbers, "code")
	default:
		return badValue("code", encode(code))
	}
	if !action.is("select") {
		return nil
	}
	pool, err := t.resolve(policy, action.texts["pool"], poolKind)
	if err == nil {
		action.texts["pool"] = pool.path
	}
	return err
}

// holdPools keeps what a policy needs from being deleted.
func (t *tx) holdPools(policy *object) {
	if policy.subPath == draftsFolder {
		policy.uses = append(policy.uses, folderOf(policy))
		if t.quirks.DraftsHoldNoPools {
			return
		}
	}
	for _, pool := range policy.pools() {
		policy.uses = append(policy.uses, poolKind.key(pool))
	}
}

func (o *object) pools() []string {
	var pools []string
	for _, rule := range o.rules {
		for _, action := range rule.actions {
			if action.is("select") {
				pools = append(pools, action.texts["pool"])
			}
		}
	}
	return pools
}

// aspects gives what the rules need of a virtual, and what they decide for it.
func (o *object) aspects() (requires, controls []string) {
	needs, decides := map[string]bool{}, map[string]bool{}
	for _, rule := range o.rules {
		for _, c := range slices.Concat(rule.conditions, rule.actions) {
			needs["http"] = true // every clause runs on a request
			switch {
			case c.is("tcp"):
				needs["tcp"] = true
			case c.is("forward"), c.is("redirect"):
				decides["forwarding"] = true
			case c.is("serverSsl"):
				decides["server-ssl"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(needs)), slices.Sorted(maps.Keys(decides))
}

func (t *tx) settleAspects(o *object) error {
	requires, controls := o.aspects()
	for name, computed := range map[string][]string{"requires": requires, "controls": controls} {
		list, err := decode[[]string](o.props, name)
		if err != nil {
			return err
		}
		if t.quirks.PolicyAspectsRecomputed {
			list = computed
		}
		setList(o.props, name, list)
	}
	return nil
}

// policyCommand handles the two writes that move a policy between draft and published. It gives nil for any other.
func (t *tx) policyCommand(c *call, at target) (*object, error) {
	switch {
	case at.kind != policyKind:
		return nil, nil
	case c.method == http.MethodPost && c.body.has("command"):
		if c.body.text("command") != "publish" {
			return nil, badValue("command", c.body["command"])
		}
		return t.publish(policyKind.key(pathIn(c.body)))
	case c.method == http.MethodPatch && string(c.body["createDraft"]) == "true":
		return t.createDraft(at.key)
	}
	return nil, nil
}

func (t *tx) publish(k key) (*object, error) {
	draft, err := t.find(t.user, k)
	if err != nil {
		return nil, err
	}
	if draft.text("status") != statusDraft {
		return nil, refuse("01070734", "Configuration error: policy %s is not a draft.", draft.path)
	}
	for _, pool := range draft.pools() {
		if _, err := t.resolve(draft, pool, poolKind); err != nil {
			return nil, err
		}
	}
	t.put(k, nil)
	return t.copyPolicy(draft, publishedKey(draft), statusPublished)
}

func (t *tx) createDraft(k key) (*object, error) {
	policy, err := t.find(t.user, k)
	if err != nil {
		return nil, err
	}
	to := policyKind.key(fullPath(policy.partition, draftsFolder, policy.name))
	if draft := t.get(to); draft != nil {
		return nil, alreadyExists(draft)
	}
	return t.copyPolicy(policy, to, statusDraft)
}

func (t *tx) copyPolicy(from *object, to key, status string) (*object, error) {
	o := newObject(to)
	if err := cmp.Or(t.mayWrite(o, nil), t.checkName(o)); err != nil {
		return nil, err
	}
	o.props, o.rules = maps.Clone(from.props), from.rules
	o.props["status"] = quote(status)
	t.holdPools(o)
	t.generation++
	o.generation = t.generation
	t.put(to, o)
	return o, t.recheckVirtuals(to)
}

func (t *tx) attachPolicies(o, old *object, body props, reset bool) error {
	items, given, err := subcollection(body, "policies")
	if err != nil {
		return err
	}
	given = given && (len(items) > 0 || !t.quirks.EmptyListKeepsPolicies || t.user == console)
	if !given && old != nil && (!reset || body.has("policiesReference")) {
		o.policies = old.policies
	}
	for _, item := range items {
		policy, err := t.resolve(o, referenceIn(item), policyKind)
		if err != nil {
			return err
		}
		if policy.text("status") == statusDraft {
			return refuse("01070734", "Configuration error: the draft policy %s cannot be attached to virtual server %s.", policy.path, o.path)
		}
		o.policies = append(o.policies, policy.key)
	}
	o.uses = append(o.uses, o.policies...)
	return t.checkPolicies(o)
}

func (t *tx) checkPolicies(virtual *object) error {
	forwarding := 0
	for _, k := range virtual.policies {
		policy := t.get(k)
		if policy == nil {
			continue // the end of the transaction refuses its deletion
		}
		requires, controls := policy.aspects()
		if slices.Contains(append(requires, stored[[]string](policy, "requires")...), "http") && !virtual.hasProfile("http") {
			return refuse("010716d9", "Virtual server %s requires a profile of type http for ltm policy %s.", virtual.path, policy.path)
		}
		if slices.Contains(append(controls, stored[[]string](policy, "controls")...), "forwarding") {
			forwarding++
		}
	}
	if forwarding > 1 {
		return refuse("010716fd", "Virtual Server '%s' cannot contain policies with conflicting controls.", virtual.path)
	}
	return nil
}

// recheckVirtuals refuses a change to a policy or profile that a virtual using it could not have been made with.
func (t *tx) recheckVirtuals(changed key) error {
	for by := range t.users[changed] {
		if by.kind != virtualKind {
			continue
		}
		if err := cmp.Or(t.checkPolicies(t.get(by)), t.checkSNI(t.get(by))); err != nil {
			return err
		}
	}
	return nil
}
