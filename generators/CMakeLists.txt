fluorite_room(generators PUBLIC fluorite_ir Halide::Halide)
