// A dense layer and a softmax through zDNN's API. Nothing here is particular to Caper.
//
//   caper run -- ./zdnn_dense
#include <stdio.h>
#include <stdlib.h>
#include <zdnn.h>

typedef struct {
  zdnn_tensor_desc plain, transformed;
  zdnn_ztensor tensor;
} Matrix;

static void check(zdnn_status status) {
  if (status == ZDNN_OK) return;
  fprintf(stderr, "%s\n", zdnn_get_status_message(status));
  exit(1);
}

// Without values, it is an output.
static zdnn_ztensor* make(Matrix* matrix, uint32_t rows, uint32_t columns, const float* values) {
  zdnn_init_pre_transformed_desc(ZDNN_2D, FP32, &matrix->plain, rows, columns);
  check(zdnn_generate_transformed_desc(&matrix->plain, &matrix->transformed));
  check(zdnn_init_ztensor_with_malloc(&matrix->plain, &matrix->transformed, &matrix->tensor));
  if (values != NULL) check(zdnn_transform_ztensor(&matrix->tensor, values));
  return &matrix->tensor;
}

int main(void) {
  const float features[] = {1, 2, 3}, weights[] = {1, 0, 0, 1, 1, 1}, biases[] = {0, 1};
  Matrix matrices[4];
  zdnn_ztensor* x = make(&matrices[0], 1, 3, features);
  zdnn_ztensor* w = make(&matrices[1], 3, 2, weights);
  zdnn_ztensor* b = make(&matrices[2], 1, 2, biases);
  zdnn_ztensor* y = make(&matrices[3], 1, 2, NULL);

  float probabilities[2];
  check(zdnn_matmul_op(x, w, b, MATMUL_OP_ADDITION, y));
  check(zdnn_softmax(y, NULL, SOFTMAX_ACT_NONE, y));
  check(zdnn_transform_origtensor(y, probabilities));
  printf("%.3f %.3f\n", probabilities[0], probabilities[1]);
  for (int i = 0; i < 4; ++i) check(zdnn_free_ztensor_buffer(&matrices[i].tensor));
  return 0;
}
