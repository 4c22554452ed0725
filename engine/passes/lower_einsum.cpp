// Einsum, as sums, transpositions and matrix products.
#include "engine/ops/support.h"
#include "engine/passes/lowering.h"

namespace spotter::engine {
namespace {

// The labels that an ellipsis stands for, counted from the end.
constexpr std::string_view kEllipsisLabels = "01234567";

// A tensor with one character for each axis.
struct EinsumTerm {
  std::string tensor;
  std::string labels;
};

std::string labels_where(std::string labels, const std::string& others, bool present) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != std::string::npos) != present; });
  return labels;
}

std::string without_ellipsis(std::string labels, size_t axes) {
  const size_t place = labels.find("...");
  if (place == std::string::npos || axes > kEllipsisLabels.size()) return labels;
  return labels.replace(place, 3, kEllipsisLabels.substr(kEllipsisLabels.size() - axes));
}

class EinsumLowering {
 public:
  EinsumLowering(const Node& node, Rewriter& rewriter) : node_(node), rewriter_(rewriter) {}

  bool apply() {
    std::string equation = node_.text("equation", "");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::vector<EinsumTerm> terms = read_terms(equation.substr(0, arrow));
    std::string all;
    for (const EinsumTerm& term : terms) all += term.labels;
    std::string result;
    for (const auto& [label, size] : sizes_) {
      if (std::isdigit(label) || (arrow == std::string::npos && std::ranges::count(all, label) == 1))
        result += label;
    }
    if (arrow != std::string::npos) result = without_ellipsis(equation.substr(arrow + 2), result.size());
    if (labels_where(result, all, true) != result)
      fail("the result of '{}' has a label that no input has", equation);
    EinsumTerm total = terms[0];
    all.erase(0, total.labels.size());
    for (const EinsumTerm& term : std::span(terms).subspan(1)) {
      all.erase(0, term.labels.size());
      total = multiply(total, term, result + all);
    }
    return rewriter_.forward(node_, arrange(total, result));
  }

 private:
  std::vector<EinsumTerm> read_terms(std::string text) {
    constexpr size_t kMaxTerms = 8;
    if (node_.inputs.size() > kMaxTerms || std::ranges::count(text, ',') + 1 != node_.inputs.size()) {
      fail("'{}' must have a term for each input, and {} at most", text, kMaxTerms);
    }
    std::vector<EinsumTerm> terms;
    for (const auto& tensor : node_.inputs) {
      const Shape& shape = rewriter_.shape_of(tensor);
      const std::string stated = text.substr(0, text.find(','));
      text.erase(0, stated.size() + 1);
      const std::string labels = without_ellipsis(stated, shape.size() + 3 - stated.size());
      bool fits = labels.size() == shape.size();
      for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
        fits = labels.find(labels[axis]) == axis &&
               sizes_.emplace(labels[axis], shape[axis]).first->second == shape[axis];
      }
      if (!fits)
        fail("'{}' does not fit the shape {}; diagonals and broadcasting are not supported", stated,
             to_string(shape));
      terms.push_back({tensor, labels});
    }
    return terms;
  }

  Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const unsigned char label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  // Sums over the axes that `wanted` lacks, and orders the others.
  std::string arrange(EinsumTerm term, const std::string& wanted) {
    const auto axes_of = [&](const std::string& labels) {
      Integers axes;
      for (const char label : labels) axes.push_back(term.labels.find(label));
      return axes;
    };
    if (const Integers summed = axes_of(labels_where(term.labels, wanted, false)); !summed.empty()) {
      term.tensor = rewriter_.add(node_, "ReduceSum", {term.tensor, rewriter_.add_integers(node_, summed)},
                                  {{"keepdims", std::int64_t{0}}});
      term.labels = labels_where(term.labels, wanted, true);
    }
    return term.labels == wanted
               ? term.tensor
               : rewriter_.add(node_, "Transpose", {term.tensor}, {{"perm", axes_of(wanted)}});
  }

  std::string as_matrices(const EinsumTerm& term, const std::string& stack, const std::string& rows,
                          const std::string& columns) {
    Shape shape = shape_of(stack);
    shape.insert(shape.end(), {element_count(shape_of(rows)), element_count(shape_of(columns))});
    return rewriter_.add_reshape(node_, arrange(term, stack + rows + columns), shape);
  }

  EinsumTerm multiply(const EinsumTerm& a, const EinsumTerm& b, const std::string& needed) {
    const std::string shared = labels_where(a.labels, b.labels, true);
    const std::string stack = labels_where(shared, needed, true);
    const std::string inner = labels_where(shared, needed, false);
    const std::string rows = labels_where(labels_where(a.labels, shared, false), needed, true);
    const std::string columns = labels_where(labels_where(b.labels, shared, false), needed, true);
    const std::string product = rewriter_.add(
        node_, "MatMul", {as_matrices(a, stack, rows, inner), as_matrices(b, stack, inner, columns)});
    const std::string labels = stack + rows + columns;
    return {rewriter_.add_reshape(node_, product, shape_of(labels)), labels};
  }

  const Node& node_;
  Rewriter& rewriter_;
  std::map<unsigned char, std::int64_t> sizes_;
};

bool lower_einsum(Node& node, Rewriter& rewriter) { return EinsumLowering(node, rewriter).apply(); }

constexpr Lowering kEinsumLowerings[] = {{"Einsum", lower_einsum}};

}  // namespace

std::span<const Lowering> einsum_lowerings() { return kEinsumLowerings; }

}  // namespace spotter::engine
