/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/rules.h"

#include "base/text.h"
#include "cli/options/values.h"
#include "cli/terminal/messages.h"

enum {
	KEY_FAIL_ON = TT_FIRST_LONG_KEY,
	KEY_ALLOW_PARTIAL,
};

static void add_rule(struct argp_state *state, struct tt_rule_options *options, const char *text)
{
	struct tt_rule *rule = tt_vector_add(&options->rules);
	tt_autofree char *message = NULL;
	struct tt_error error;

	if (rule && !tt_rule_parse(rule, text, options->changes, &error))
		return;
	message = rule ? tt_text_safe("--fail-on '%s': %s", text, error.message) : NULL;
	tt_option_need_memory(state, message);
	argp_error(state, "%s", message);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_rule_options *options = state->input;

	switch (key) {
	case KEY_FAIL_ON:
		add_rule(state, options, argument);
		return 0;
	case KEY_ALLOW_PARTIAL:
		options->allow_partial = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option rule_options[] = {
	{ .doc = "Rules:", .group = TT_GROUP_RULES },
	{ "fail-on", KEY_FAIL_ON, "RULE", 0,
	  "Exit with 3 if a rule such as 'steps.p99_ns>20ms' matches; may be repeated", 0 },
	{ "allow-partial", KEY_ALLOW_PARTIAL, NULL, 0,
	  "Let a rule pass on a figure that may have missed events", 0 },
	{ 0 },
};

const struct argp tt_rules_argp = { .options = rule_options, .parser = parse };

void tt_rule_options_clear(struct tt_rule_options *options)
{
	tt_vector_each(rule, &options->rules)
		tt_rule_clear(rule);
	tt_vector_clear(&options->rules);
}

int tt_rules_judge_change(const struct tt_rule_options *options,
			  const struct tt_saved_report *before, const struct tt_saved_report *after)
{
	static const struct {
		const char *words;
		enum tt_exit_status status;
	} outcomes[] = {
		[TT_PASSED] = { "passed", TT_EXIT_DONE },
		[TT_UNDECIDED] = { "cannot be judged", TT_EXIT_FAILED },
		[TT_MATCHED] = { "matched", TT_EXIT_RULE_MATCHED },
	};
	enum tt_outcome worst = TT_PASSED;

	tt_vector_each(rule, &options->rules) {
		struct tt_rule_result result =
			tt_rule_evaluate(rule, before, after, options->allow_partial);

		if (*result.explanation)
			tt_say("rule '%s' %s: %s", rule->text, outcomes[result.outcome].words,
			       result.explanation);
		worst = TT_MAX(worst, result.outcome);
	}
	return outcomes[worst].status;
}

int tt_rules_judge(const struct tt_rule_options *options, const struct tt_report *report)
{
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report saved = { 0 };
	tt_autofree char *json = NULL;
	struct tt_error error;

	if (!options->rules.count)
		return TT_EXIT_DONE;
	if (tt_report_format(report, TT_FORMAT_JSON, &json, &error) ||
	    tt_saved_report_parse(&saved, json, strlen(json), "the report", &error))
		return tt_complain(TT_EXIT_FAILED, &error);
	return tt_rules_judge_change(options, NULL, &saved);
}
