#include "engine/kernels/finish.h"

namespace spotter::engine {

std::optional<OnePass> one_pass_form(const Finish& finish) {
  using enum OnePass::Operand;
  size_t next = 1;
  const auto take = [&](Stage::Kind kind) {
    if (next == finish.stages.size() || finish.stages[next].kind != kind) return false;
    const Stage& stage = finish.stages[next];
    if (!stage.columns.empty() && stage.operand_is_bytes != (finish.storage == Storage::bytes)) return false;
    ++next;
    return true;
  };
  OnePass form{take(Stage::Kind::add) ? added_before : take(Stage::Kind::multiply) ? multiplied : none};
  form.linear = form.operand == multiplied || !take(Stage::Kind::activate);
  form.activation = finish.stages[next - 1].activation.kind;
  if (!form.linear && form.operand == none && take(Stage::Kind::add)) form.operand = added_after;
  if (!form.linear || form.operand == multiplied) take(Stage::Kind::affine);
  return next == finish.stages.size() && finish.tame ? std::optional(form) : std::nullopt;
}

}  // namespace spotter::engine
