// Compares two batches of T. Swapping them gives the other two orders.
CPU_CLONES static bool TYPED(compare)(const struct batch *batch) {
    int accepted = *(const int *)batch->state;
    bool swapped = (accepted & (LESS | GREATER)) == GREATER;
    const T *restrict a = swapped ? batch->right : batch->left;
    const T *restrict b = swapped ? batch->left : batch->right;
    uint8_t *restrict out = batch->out, differ = accepted != EQUAL;
    const size_t count = batch->count;
    if (is_equality(accepted))
        for (size_t i = 0; i < count; i++) out[i] = (a[i] == b[i]) ^ differ;
    else if (accepted & EQUAL)
        for (size_t i = 0; i < count; i++) out[i] = a[i] <= b[i];
    else
        for (size_t i = 0; i < count; i++) out[i] = a[i] < b[i];
    return true;
}
