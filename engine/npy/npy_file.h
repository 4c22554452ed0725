#pragma once

#include <filesystem>

#include "engine/graph/tensor.h"

// NumPy's file format for one array of numbers.
namespace spotter::engine {

// Takes either byte order, and Fortran's element order too.
Tensor read_npy(const std::filesystem::path& path);

void write_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace spotter::engine
