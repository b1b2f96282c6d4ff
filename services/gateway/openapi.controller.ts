import { Controller, Get } from '@nestjs/common';
import { openApiDocument } from '../../libs/openapi/document.js';
import { Open } from '../runtime/allow.js';

@Controller()
export class OpenApiController {
  @Get('openapi.json')
  @Open()
  document(): object {
    return openApiDocument();
  }
}
