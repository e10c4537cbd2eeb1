/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/formula_reader.h"

#define MAX_PLACE 15
#define MAX_PATTERNS (TT_MAX_FORMULAS / 4)

static bool is_place(const cJSON *node)
{
	return cJSON_IsNumber(node) && node->valuedouble == node->valueint && node->valueint >= 0 &&
	       node->valueint <= MAX_PLACE;
}

static int check_places(const struct tt_document *document, const cJSON *list)
{
	bool is_sound = !list || cJSON_IsArray(list);
	const cJSON *place;

	cJSON_ArrayForEach(place, list)
		is_sound &= is_place(place);
	if (is_sound)
		return 0;
	return tt_document_fail(document, list,
				"\"%s\" must be a list of places among the inputs, from 0 to %d",
				list->string, MAX_PLACE);
}

static int read_operands(const struct tt_document *document, const cJSON *object,
			 struct tt_formula *formula)
{
	const cJSON *operands = tt_member(object, "operands"), *place;
	const cJSON *without = tt_member(object, "without");
	unsigned int count = tt_formula_operands(formula);

	if (check_places(document, operands) || check_places(document, without))
		return -EINVAL;
	if (operands && cJSON_GetArraySize(operands) != (int)count)
		return tt_document_fail(document, operands, "this kind has %u operands", count);
	for (unsigned int i = 0; i < count; i++)
		formula->operands[i] =
			operands ? cJSON_GetArrayItem(operands, (int)i)->valueint : (int)i;
	cJSON_ArrayForEach(place, without)
		formula->without |= TT_BIT(place->valueint);
	return 0;
}

static int read_formula(const struct tt_document *document, const cJSON *object,
			struct tt_formula *formula)
{
	int kind = 0, transposed = 0;
	bool quantized = false;

	if (tt_document_check_keys(document, object, "an element of \"flops\"", "op kind ",
				   "operands without transposed quantized ") ||
	    tt_document_choice(document, object, "kind", "product convolution attention ", &kind) ||
	    tt_document_choice(document, object, "transposed",
			       kind == TT_FORMULA_PRODUCT	? "no yes maybe "
			       : kind == TT_FORMULA_CONVOLUTION ? "no yes "
								: "no ",
			       &transposed) ||
	    tt_document_flag(document, object, "quantized", &quantized))
		return -EINVAL;
	*formula = (struct tt_formula){ kind, transposed, .quantized = quantized };
	return read_operands(document, object, formula);
}

static int read_element(const struct tt_document *document, const cJSON *object,
			struct tt_pack *pack)
{
	struct tt_formula formula;
	tt_strings patterns = { 0 };
	int result = read_formula(document, object, &formula)
			     ?: tt_document_strings(document, object, "op", &patterns);

	tt_vector_each(pattern, &patterns)
		if (!result &&
		    tt_vector_push(&pack->formulas, (struct tt_op_formula){ *pattern, formula }))
			result = tt_out_of_memory(document->error);
	tt_vector_clear(&patterns);
	if (!result && pack->formulas.count > MAX_PATTERNS)
		return tt_document_fail(document, object, "\"flops\" may name at most %d ops",
					MAX_PATTERNS);
	return result;
}

int tt_formulas_read(const struct tt_document *document, const cJSON *root, struct tt_pack *pack)
{
	const cJSON *list = tt_member(root, "flops"), *element;
	int result = 0;

	if (list && (!cJSON_IsArray(list) || !list->child))
		return tt_document_fail(document, list,
					"\"flops\" must be a list of at least one object");
	cJSON_ArrayForEach(element, list)
		result = result ?: read_element(document, element, pack);
	return result;
}
