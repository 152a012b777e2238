extern "C" void* memcpy(void* to, const void* from, unsigned size) {
    for (unsigned i = 0; i < size; i++) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
    return to;
}
