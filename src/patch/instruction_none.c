#include "patch/instruction.h"

bool hd_can_decode(void) { return false; }

bool hd_decode(struct hd_memory code, struct hd_instruction *instruction)
{
    (void)code;
    (void)instruction;
    return false;
}

enum hd_register_write hd_decode_write(struct hd_memory code, unsigned number)
{
    (void)code;
    (void)number;
    return HD_WRITES_UNKNOWN;
}
