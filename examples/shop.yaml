openapi: 3.1.0
info: { title: Shop, version: "1" }
security: [token: []]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List the orders
      parameters:
        - { name: page, in: query, schema: { type: integer, minimum: 1 } }
      responses:
        "200":
          description: One page of orders
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Order" } }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  schemas:
    Order: { type: object, required: [total], properties: { total: { type: number } } }
