// Prints which CUDA driver the tests run on.
#include "support/cuda_driver.h"

int main() { fluorite::test::CudaDriver::get(); }
