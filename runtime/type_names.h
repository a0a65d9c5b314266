// The names that NumPy and ml_dtypes give to DLPack's types of numbers.
#ifndef FLUORITE_TYPE_NAMES_H_
#define FLUORITE_TYPE_NAMES_H_

#include <stddef.h>

#include "dlpack/dlpack.h"

// A name is the family, the number of bits and the format: "float8_e5m2".
typedef struct type_spelling {
  DLDataTypeCode code;
  const char *family, *format;
} type_spelling;

// The family is null for any other type.
static inline type_spelling spelling_of(DLDataType type) {
  static const type_spelling kSpellings[] = {
      {kDLInt, "int", ""},
      {kDLUInt, "uint", ""},
      {kDLFloat, "float", ""},
      {kDLBfloat, "bfloat", ""},
      {kDLComplex, "complex", ""},
      {kDLFloat8_e4m3fn, "float", "_e4m3fn"},
      {kDLFloat8_e4m3fnuz, "float", "_e4m3fnuz"},
      {kDLFloat8_e5m2, "float", "_e5m2"},
      {kDLFloat8_e5m2fnuz, "float", "_e5m2fnuz"},
      {kDLFloat8_e8m0fnu, "float", "_e8m0fnu"},
      {kDLFloat4_e2m1fn, "float", "_e2m1fn"},
      {kDLOpaqueHandle, NULL, NULL},
  };
  const type_spelling* spelling = kSpellings;
  while (spelling->family && spelling->code != type.code) ++spelling;
  return *spelling;
}

#endif  // FLUORITE_TYPE_NAMES_H_
