#include "unwind/rule.h"

#include "unwind/row.h"

static bool add_saved(struct hd_rule *rule, unsigned number, uint64_t offset)
{
    if (rule->saved_count == HD_MOST_SAVED || (int64_t)offset != (int16_t)offset)
        return false;
    rule->saved_register[rule->saved_count] = number;
    rule->saved_offset[rule->saved_count++] = (int16_t)offset;
    return true;
}

struct hd_rule hd_rule_for(const struct hd_frame_entry *entry, uint64_t address)
{
    struct hd_row row;
    if (entry->return_column >= HD_REGISTER_COUNT || !hd_row_at(entry, address, &row))
        return (struct hd_rule){.kind = HD_RULE_NONE};
    if (row.recipes[entry->return_column].kind == HD_RECIPE_UNDEFINED)
        return (struct hd_rule){.kind = HD_RULE_ROOT};

    struct hd_rule rule = {.base_offset = (int32_t)row.base_offset,
                           .base_register = row.base_register,
                           .is_signal_frame = entry->is_signal_frame};
    bool simple = !row.base_expression.size && row.base_register < HD_REGISTER_COUNT &&
                  (int64_t)row.base_offset == rule.base_offset &&
                  entry->return_column == HD_RETURN_COLUMN && !entry->is_signal_frame;
    for (unsigned number = 0; simple && number < HD_REGISTER_COUNT; number++) {
        const struct hd_recipe *recipe = &row.recipes[number];
        simple = recipe->kind == HD_RECIPE_SAME ||
                 (recipe->kind == HD_RECIPE_AT_OFFSET && number != HD_STACK_POINTER &&
                  add_saved(&rule, number, recipe->operand));
    }
    rule.kind = simple ? HD_RULE_SIMPLE : HD_RULE_COMPLEX;
    return rule;
}

struct hd_rule hd_guessed_rule(enum hd_guess guess)
{
    struct hd_rule rule = {.kind = HD_RULE_SIMPLE, .base_register = HD_STACK_POINTER};
    if (guess == HD_GUESS_FRAME_POINTER) {
        rule.base_register = HD_FRAME_POINTER;
        add_saved(&rule, HD_FRAME_POINTER, -16);
    }
    rule.base_offset = guess != HD_GUESS_NO_FRAME ? 16 : HD_CALL_PUSHES ? 8 : 0;
    if (rule.base_offset)
        add_saved(&rule, HD_RETURN_COLUMN, -8);
    return rule;
}

/** Gives register `number` of the caller the word at `address`, or leaves it unknown. */
static void load_saved(struct hd_registers *caller, unsigned number, uint64_t address,
                       const struct hd_memory *stack)
{
    uint64_t word;
    if (hd_memory_word(stack, address, &word))
        hd_register_set(caller, number, word);
    // In an epilogue the table still names the slot of a register that has been popped. The copy
    // of the stack starts above it, but the register itself holds the value.
    else if (number == HD_PROGRAM_COUNTER || stack->address - address > HD_RED_ZONE)
        caller->known &= ~(UINT64_C(1) << number);
}

static bool finish_step(struct hd_registers *caller, unsigned return_column, uint64_t kept)
{
    const bool has_caller = hd_register_known(caller, return_column);
    caller->known &= kept;
    hd_register_set(caller, HD_PROGRAM_COUNTER,
                    hd_plain_code_address(caller->value[return_column]));
    return has_caller;
}

bool hd_step_simple(const struct hd_rule *rule, struct hd_registers *registers,
                    const struct hd_memory *stack)
{
    if (!hd_register_known(registers, rule->base_register))
        return false;
    const uint64_t frame = registers->value[rule->base_register] + rule->base_offset;
    // Stacks grow down, and only a leaf on Arm has no frame at all. This also rules out loops.
    const bool saves_nothing = !HD_CALL_PUSHES && !rule->saved_count;
    if (frame < registers->value[HD_STACK_POINTER] + !saves_nothing)
        return false;
    registers->known &= ~(UINT64_C(1) << HD_PROGRAM_COUNTER);
    for (unsigned i = 0; i < rule->saved_count; i++)
        load_saved(registers, rule->saved_register[i], frame + rule->saved_offset[i], stack);
    hd_register_set(registers, HD_STACK_POINTER, frame);
    return finish_step(registers, HD_RETURN_COLUMN, HD_PRESERVED_REGISTERS);
}

static void follow_recipe(const struct hd_recipe *recipe, unsigned number, uint64_t frame,
                          const struct hd_registers *callee, const struct hd_memory *stack,
                          struct hd_registers *caller)
{
    uint64_t value = frame + recipe->operand;
    bool known = recipe->kind != HD_RECIPE_UNDEFINED;
    if (recipe->kind == HD_RECIPE_IN_REGISTER) {
        known = hd_register_known(callee, recipe->operand);
        value = known ? callee->value[recipe->operand] : 0;
    } else if (recipe->kind == HD_RECIPE_AT_EXPRESSION || recipe->kind == HD_RECIPE_IS_EXPRESSION) {
        known = hd_evaluate((struct hd_memory){recipe->expression, 0, recipe->operand}, callee,
                            stack, &frame, &value);
    }
    if (!known)
        caller->known &= ~(UINT64_C(1) << number);
    else if (recipe->kind == HD_RECIPE_AT_OFFSET || recipe->kind == HD_RECIPE_AT_EXPRESSION)
        load_saved(caller, number, value, stack);
    else
        hd_register_set(caller, number, value);
}

bool hd_step_complex(const struct hd_frame_entry *entry, uint64_t address,
                     struct hd_registers *registers, const struct hd_memory *stack)
{
    struct hd_row row;
    if (entry->return_column >= HD_REGISTER_COUNT || !hd_row_at(entry, address, &row))
        return false;
    const struct hd_registers callee = *registers;
    uint64_t frame;
    if (!row.base_expression.size && hd_register_known(&callee, row.base_register))
        frame = callee.value[row.base_register] + row.base_offset;
    else if (!row.base_expression.size ||
             !hd_evaluate(row.base_expression, &callee, stack, NULL, &frame))
        return false;

    hd_register_set(registers, HD_STACK_POINTER, frame);
    registers->known &= ~(UINT64_C(1) << HD_PROGRAM_COUNTER);
    uint64_t kept = HD_PRESERVED_REGISTERS;
    for (unsigned number = 0; number < HD_REGISTER_COUNT; number++) {
        if (row.recipes[number].kind == HD_RECIPE_SAME)
            continue;
        follow_recipe(&row.recipes[number], number, frame, &callee, stack, registers);
        kept |= UINT64_C(1) << number;
    }
    return finish_step(registers, entry->return_column, kept) &&
           hd_register_known(registers, HD_STACK_POINTER);
}
