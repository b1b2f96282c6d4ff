import { Controller, Get } from '@nestjs/common';
import { openApiDocument } from '../../libs/openapi/document.js';

@Controller()
export class OpenApiController {
  @Get('openapi.json')
  document(): object {
    return openApiDocument();
  }
}
